"""Reads the list of people that a reception desk keeps."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apps.core.errors import InputError
from apps.core.tables import Table, read_records
from apps.triage.science.manifest import TAG_SYNONYMS, UNKNOWN, read_tag

VOMITING = "minutes_to_vomiting"
MOST_MINUTES_TO_VOMITING = 7 * 24 * 60
COLUMNS = {
    "casualty": (*TAG_SYNONYMS, "编号"),
    "name": ("full name", "姓名"),
    "given_name": ("first name", "forename"),
    "family_name": ("last name", "surname"),
    "contact": ("phone", "telephone", "phone number", "mobile", "contact details", "电话", "联系方式"),
    "whereabouts": ("location", "where they were", "位置"),
    "symptoms": ("symptom", "症状"),
    "destination": ("going to", "去向"),
    VOMITING: ("time to vomiting (min)", "time to vomiting (minutes)", "vomiting (min)"),
}


@dataclass
class Roster:
    people: dict[str, dict[str, Any]]
    """By tag, the details whose cells are not empty."""
    lines: dict[str, int]
    problems: list[str]


def read_roster(content: bytes, longest: Mapping[str, int]) -> Roster:
    """`longest` limits the text of each detail, and of `casualty`. A bad row loses only itself."""
    table = read_records(content, COLUMNS, required=["casualty"])
    columns = {name: index for index, name in enumerate(table.header) if name in COLUMNS}
    unread = [f"The column {name[:40]!r} was not read." for name in table.header if name and name not in COLUMNS]
    roster = Roster({}, {}, [*unread, *table.problems, *table.passed_over])
    for row, line in enumerate(table.lines):
        try:
            if details := _details(table, row, columns, longest):
                _add(roster, line, details)
        except InputError as error:
            roster.problems.append(str(error))
    return roster


def _details(table: Table, row: int, columns: Mapping[str, int], longest: Mapping[str, int]) -> dict[str, Any]:
    cells, line = table.rows[row], table.lines[row]
    details: dict[str, Any] = {
        name: unicodedata.normalize("NFC", " ".join(cells[index].split()))
        for name, index in columns.items()
        if cells[index].lower() not in UNKNOWN or (name.endswith("name") and cells[index].isalpha())
    }
    if parts := [details.pop(part) for part in ("given_name", "family_name") if part in details]:
        details.setdefault("name", " ".join(parts))
    for name, value in details.items():
        if len(value) > longest.get(name, len(value)):
            raise InputError(f"Line {line}, {name}: it is over {longest[name]:,} characters long.")
    if details.pop(VOMITING, "no").lower() != "no":
        minutes = table.number(row, columns[VOMITING], whole=True)
        if not 0 <= minutes <= MOST_MINUTES_TO_VOMITING:
            raise InputError(f"Line {line}, {VOMITING}: {minutes:g} is negative or over a week.")
        details[VOMITING] = round(minutes)
    return details


def _add(roster: Roster, line: int, details: dict[str, Any]) -> None:
    tag = read_tag(details.pop("casualty", ""), line)
    if not tag:
        raise InputError(f"Line {line}: the tag is missing.")
    known, first = roster.people.setdefault(tag, {}), roster.lines.setdefault(tag, line)
    if differing := [name for name, value in details.items() if known.get(name, value) != value]:
        raise InputError(f"Line {line}: {tag} is on line {first} too, which differs in {', '.join(differing)}.")
    known.update(details)
