"""Higher apps add what they know of a person to the patient's page, from their `AppConfig.ready()`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from apps.accounts.models import User
from apps.patients.models import Patient

Rows = Callable[[User, Patient], Iterable[Any]]


@dataclass(frozen=True)
class Section:
    title: str
    template_name: str
    rows: list[Any]


_registered: dict[str, tuple[str, Rows]] = {}


def register(title: str, template_name: str, rows: Rows) -> None:
    """`rows` must return only what the user may see. The template gets them as `rows`."""
    _registered[title] = (template_name, rows)


def sections_for(user: User, patient: Patient) -> list[Section]:
    """The sections that have rows, in the order of their registration."""
    sections = (Section(title, name, list(rows(user, patient))) for title, (name, rows) in _registered.items())
    return [section for section in sections if section.rows]
