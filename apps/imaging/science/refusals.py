"""Refusals that say which patient of a cohort they concern."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.core.errors import InputError


@contextmanager
def naming_patient(patient: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{patient}: {error}", error.needs) from error
