"""A trained model as plain arrays: a method's weights, and what it was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.imaging.science import stacked, unet
from apps.imaging.science.grids import Grid
from apps.imaging.science.method import Arrays, Learner, filed_under, found_under
from apps.imaging.science.preparation import Prepared, prepare
from apps.imaging.science.registration import align
from apps.imaging.science.vocabulary import Method
from apps.imaging.science.volume import AIR_HU, Volume

LEARNERS: dict[Method, Learner] = {Method.UNET: unet, Method.STACKED: stacked}


@dataclass(frozen=True, slots=True)
class Model:
    method: Method
    weights: Arrays
    profile: Arrays
    training_patients: int

    @classmethod
    def from_arrays(cls, method: str, arrays: Arrays) -> Self:
        if method not in LEARNERS:
            raise InputError(f"There is no pseudo-CT method called {method!r}.")
        if "training_patients" not in arrays or arrays["training_patients"].shape != (1,):
            raise InputError("The file does not hold a pseudo-CT model.")
        patients = int(arrays["training_patients"][0])
        return cls(Method(method), found_under("weights", arrays), found_under("profile", arrays), patients)

    def arrays(self) -> Arrays:
        count = {"training_patients": np.array([self.training_patients])}
        return filed_under("weights", self.weights) | filed_under("profile", self.profile) | count

    @property
    def uses_t2(self) -> bool:
        return LEARNERS[self.method].channel_count(self.weights) == 2

    def prepare(self, t1: Volume, t2: Volume | None) -> Prepared:
        if not self.uses_t2:
            return prepare(t1, None)
        if t2 is None:
            raise InputError("This model was trained on T1 with T2, so it needs a T2 too.", needs=["series_t2"])
        return prepare(t1, align(t2, t1, fill=0))

    def predict(self, prepared: Prepared, grid: Grid, progress: Progress) -> Arrays:
        """The method's maps on `grid`. Outside the head they are air, without uncertainty."""
        maps = LEARNERS[self.method].predict(self.weights, prepared, progress)
        return {
            name: prepared.on_grid(values, grid, outside=0 if name == "uncertainty" else AIR_HU)
            for name, values in maps.items()
        }
