"""Finds a person in text that belongs to someone or something else."""

import re
from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from apps.patients.models import Patient

ERASED = "erased"
SHORTEST_WORD, SHORTEST_NUMBER = 3, 6


def spellings_of(patient: Patient) -> list[str]:
    names = [name for name in (patient.family_name, patient.given_name) if name]
    return [
        patient.identifier,
        *(joint.join(order) for joint in (", ", " ", "^", "_") for order in (names, names[::-1])),
    ]


def _is_telling(term: str) -> bool:
    """The tag 7 is not meant by "Line 7"."""
    return not term.isascii() or len(term) >= (SHORTEST_NUMBER if term.isdigit() else SHORTEST_WORD)


class Mentions:
    """Matches whole terms in any case, so that A17 is found in A17_001.DSC, but not in A170 or A17-2."""

    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = sorted(filter(_is_telling, set(terms)), key=len, reverse=True)
        either = "|".join(map(re.escape, self.terms)) or "(?!)"
        self.pattern = re.compile(rf"(?<![^\W_])(?<![^\W_]-)(?:{either})(?!-?[^\W_])", re.IGNORECASE)

    def also(self, terms: Iterable[str]) -> "Mentions":
        return Mentions([*self.terms, *terms])

    def found_in(self, text: str) -> bool:
        return bool(self.pattern.search(text))

    def redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.redacted(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.redacted(each) for each in value]
        return self.pattern.sub(ERASED, value) if isinstance(value, str) else value

    def redact(self, rows: QuerySet[Any], *fields: str) -> None:
        for pk, changes in self._changes(rows, fields).items():
            rows.filter(pk=pk).update(**changes)

    def delete(self, rows: QuerySet[Any], *fields: str) -> None:
        rows.filter(pk__in=list(self._changes(rows, fields))).delete()

    def _changes(self, rows: QuerySet[Any], fields: tuple[str, ...]) -> dict[int, dict[str, Any]]:
        likely = Q(pk=None)
        for field in fields:
            for term in self.terms:
                likely |= Q(**{f"{field}__icontains": term})
        found = {row.pop("pk"): row for row in rows.filter(likely).values("pk", *fields)}
        return {pk: clean for pk, row in found.items() if (clean := self.redacted(row)) != row}
