"""Errors that users can act on, as opposed to crashes."""

from collections.abc import Sequence


class InputError(ValueError):
    """Input that cannot be used. `needs` names the fields that would settle an ambiguity."""

    def __init__(self, reason: str, needs: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.needs = list(needs)


class Conflict(Exception):
    """A request that the present state of a record does not allow."""
