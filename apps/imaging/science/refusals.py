"""Pairs that cannot be used, which are left out and fail no other."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from apps.core.errors import InputError
from apps.core.progress import Progress, part_of
from apps.imaging.science.volume import Pair

Outcome = TypeVar("Outcome")
Listener = Callable[[int, str], None]
"""Hears the number of each pair that is left out, and why."""


@dataclass(slots=True)
class LeftOut:
    listener: Listener | None = None
    errors: list[InputError] = field(default_factory=list)

    def attempt_each(
        self,
        work: Callable[[Pair, Progress], Outcome],
        pairs: Sequence[Pair],
        numbers: Iterable[int],
        progress: Progress,
    ) -> Iterator[tuple[int, str, Outcome]]:
        """The number, patient and outcome of each of these pairs that `work` does not refuse."""
        chosen = list(numbers)
        for done, number in enumerate(chosen):
            pair = pairs[number]
            try:
                outcome = work(pair, part_of(progress, done / len(chosen), (done + 1) / len(chosen)))
            except InputError as error:
                self.errors.append(InputError(f"{pair.patient}: {error}", error.needs))
                if self.listener:
                    self.listener(number, str(error))
            else:
                yield number, pair.patient, outcome

    def notes(self, of_what: str) -> list[str]:
        return [f"A pair was left out of {of_what}. {error}" for error in self.errors]

    def refusal(self, reason: str) -> InputError:
        """Refuses the whole cohort, naming the first pair that was left out as a likely cause."""
        if not self.errors:
            return InputError(reason)
        return InputError(f"{reason} Pairs left out: {len(self.errors)}. {self.errors[0]}", self.errors[0].needs)


def require_measured(ct_header: dict[str, Any], name: str) -> None:
    """A pseudo-CT that comes back from a PACS must not be learnt from, or scored against."""
    if ct_header.get("synthetic"):
        raise InputError(f"{name} is marked as a synthetic CT. Use one from a scanner.")
