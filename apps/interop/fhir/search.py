"""Turns FHIR's search parameters into conditions on rows."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import reduce

from django.db.models import Func, Q, TextField, Value
from django.db.models.lookups import IStartsWith
from django.utils import timezone

from apps.core.errors import InputError
from apps.interop.fhir import terms

NOTHING = Q(pk__in=[])
MOST_VALUES = 200
LONGEST_TEXT = 8000
NUMBER = re.compile(r"[0-9]{1,18}")
DATE = re.compile(r"(eq|ne|gt|ge|lt|le|sa|eb)?(\d{4})(?:-(\d\d)(?:-(\d\d)(T\d\d:\d\d(:\d\d(?:\.(\d+))?)?.*)?)?)?")


@dataclass(frozen=True)
class Parameter:
    type: str
    condition: Callable[[str], Q]


def conditions(parameters: Mapping[str, Parameter], query: Iterable[tuple[str, str]]) -> list[Q]:
    """A repeated parameter means "and", a comma "or". An unknown one is refused: ignoring it would answer too much."""
    found, count = [], 0
    for name, text in query:
        if name not in parameters:
            raise InputError(f"“{name}” is not a search parameter here. Use {', '.join(parameters)}.")
        if len(text) > LONGEST_TEXT or "\0" in text:
            raise InputError(f"{name}: the value is too long, or holds a null character.")
        values = split(text, ",")
        count += len(values)
        if not all(values) or count > MOST_VALUES:
            raise InputError(f"{name}: give from 1 to {MOST_VALUES} values, none of them empty.")
        found.append(reduce(operator.or_, map(parameters[name].condition, values)))
    return found


def split(text: str, separator: str) -> list[str]:
    """A backslash protects a separator, and stays for the next split."""
    parts = [""]
    for piece in re.findall(r"\\.|.", text, re.DOTALL):
        if piece == separator:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def unescaped(text: str) -> str:
    return re.sub(r"\\([\\,|$])", r"\1", text)


def token(text: str) -> tuple[str | None, str]:
    """System and value. The system is None when any will do, and empty when there must be none."""
    first, *rest = map(unescaped, split(text, "|"))
    return (first, "|".join(rest)) if rest else (None, first)


def by_id(field: str) -> Callable[[str], Q]:
    return lambda text: Q(**{field: int(text)}) if NUMBER.fullmatch(text) else NOTHING


class Unaccented(Func):
    template = r"regexp_replace(normalize(%(expressions)s, NFD), '[\u0300-\u036f]', '', 'g')"
    output_field = TextField()


def by_start(*fields: str) -> Callable[[str], Q]:
    def condition(text: str) -> Q:
        start = Unaccented(Value(unescaped(text)))
        return reduce(operator.or_, (Q(IStartsWith(Unaccented(field), start)) for field in fields))

    return condition


def by_patient_key(path: str = "") -> Callable[[str], Q]:
    def condition(text: str) -> Q:
        system, value = token(text)
        issuer = None if system is None else terms.issuer_of(system)
        if issuer and "\0" in issuer:
            return NOTHING
        wanted = {"issuer": issuer, "identifier": value or None}
        return Q(**{path + field: each for field, each in wanted.items() if each is not None})

    return condition


def by_tag(text: str) -> Q:
    system, tag = token(text)
    if system is None:
        return Q(tag=tag)
    if not system.startswith(terms.INCIDENT_PREFIX):
        return NOTHING
    return by_id("incident")(system.removeprefix(terms.INCIDENT_PREFIX)) & (Q(tag=tag) if tag else Q())


def by_coding(coding: terms.Json, holds: Q) -> Callable[[str], Q]:
    spellings = {(None, coding["code"]), (coding["system"], coding["code"]), (coding["system"], "")}
    return lambda text: holds if token(text) in spellings else NOTHING


def by_date(field: str) -> Callable[[str], Q]:
    def condition(text: str) -> Q:
        prefix, start, end = _period(text)
        before, after = Q(**{f"{field}__lt": start}), Q(**{f"{field}__gte": end})
        from_start, until_end = Q(**{f"{field}__gte": start}), Q(**{f"{field}__lt": end})
        return {
            "eq": from_start & until_end,
            "ne": before | after,
            "gt": after,
            "sa": after,
            "ge": from_start,
            "lt": before,
            "eb": before,
            "le": until_end,
        }[prefix]

    return condition


def _period(text: str) -> tuple[str, datetime, datetime]:
    """A date stands for all the time that its precision leaves open."""
    refusal = InputError(f"“{text}” is not a date such as ge2026-05-01 or gt2026-05-01T08:00:00Z.")
    if not (found := DATE.fullmatch(text)):
        raise refusal
    prefix, year, month, day, time, seconds, fraction = found.groups()
    try:
        first = date(int(year), int(month or 1), int(day or 1))
        start = datetime.fromisoformat(f"{first}{(time or '').replace(' ', '+')}")
        if time:
            end = start + timedelta(seconds=10 ** -min(len(fraction or ""), 6) if seconds else 60)
        elif day:
            end = start + timedelta(days=1)
        else:
            end = (start + timedelta(days=31 if month else 366)).replace(day=1)
        zone = start.tzinfo or timezone.get_current_timezone()
        return prefix or "eq", start.replace(tzinfo=zone).astimezone(UTC), end.replace(tzinfo=zone).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise refusal from error
