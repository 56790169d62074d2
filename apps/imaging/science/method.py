"""What the pipeline expects of a module that learns HU from MR."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from apps.core.progress import Progress
from apps.imaging.science.preparation import Example, Prepared

Arrays = dict[str, np.ndarray]


class Checkpoints(Protocol):
    def load(self) -> Arrays | None: ...

    def save(self, arrays: Arrays) -> None: ...


class Learner(Protocol):
    def fit(
        self,
        examples: Sequence[Example],
        *,
        seed: int,
        progress: Progress,
        checkpoints: Checkpoints,
        effort: float = 1.0,
    ) -> Arrays: ...

    def predict(self, arrays: Arrays, prepared: Prepared, progress: Progress) -> Arrays:
        """Maps on the working grid: "hu", perhaps "uncertainty", and one for each base learner."""

    def channel_count(self, arrays: Arrays) -> int:
        """How many MR channels the arrays expect. Raises InputError if they are not a model."""


def filed_under(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": np.asarray(value, order="C") for name, value in arrays.items()}


def found_under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}/"): value for name, value in arrays.items() if name.startswith(f"{prefix}/")}
