"""A table of field and intensity, as text or XLSX."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from apps.core.errors import InputError
from apps.core.tables import Table, read_numbers
from apps.triage.science.formats import sweep
from apps.triage.science.spectrum import Spectrum

_FIELD = re.compile(r"field|feld|champ|磁场|^(?:b0?|h|x|mt|gauss)(?![a-z])", re.IGNORECASE)
_INTENSITY = re.compile(r"intens|signal|absorption|amplitude|scan|trace|real|强度|^y(?![a-z])", re.IGNORECASE)
_NOT_INTENSITY = re.compile(r"imag|quad|mod|time|number|index|err|std", re.IGNORECASE)
_OTHER_AXES = {
    "a time sweep": re.compile(r"time|zeit", re.IGNORECASE),
    "a frequency sweep": re.compile(r"freq|^rf\b", re.IGNORECASE),
    "a spectrum against the g value": re.compile(r"^(?:g$|[gG][-_ ]?(?:[vV]alue|[fF]actor))"),
}
_BRACKETED_UNIT = re.compile(r"[\[(]\s*([^\[\]()\s]{1,12})\s*[\])]")
_STATED_FIELD_UNIT = re.compile(r"(?:field|x)[-_ ]?units?\W{1,20}(mT|G|gauss|T)\b", re.IGNORECASE)
_STATED_FREQUENCY = re.compile(
    r"\W*(?:(?:microwave|mw)[-_ .]*)?freq(?:uency)?[\W_]{0,9}?(?:([GM]?Hz))?[^\w-]{0,30}"
    r"(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[\s,;\"]*([GM]?Hz)?",
    re.IGNORECASE,
)
_GHZ_PER_UNIT = {"ghz": 1.0, "mhz": 1e-3, "hz": 1e-9}
_MAX_STEP_OF_SWEEP = 0.2


def read(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    table = read_numbers(content)
    field_column, trace_columns = _choose_columns(table)
    sweep.check_shape(len(table.rows), len(trace_columns))
    field = sweep.checked_values(table.numbers(field_column))
    _check_steps(field, table.lines)
    traces = [sweep.checked_values(table.numbers(column)) for column in trace_columns]
    # The unit is asked for last, so that nobody supplies it only to have the file refused.
    unit = _unit(table.header[field_column]) or _stated_unit(table.preamble)
    field_mt = sweep.checked_axis(field * sweep.mt_per_unit(unit, field_unit))
    frequency_ghz = _frequency_ghz(table.preamble)
    return [Spectrum(field_mt, trace, frequency_ghz) for trace in traces]


def _choose_columns(table: Table) -> tuple[int, list[int]]:
    header = table.header
    columns = [column for column in range(len(header)) if any(row[column] for row in table.rows)]
    if len(columns) > 2 and not _FIELD.search(header[columns[0]]) and _counts_rows(table, columns[0]):
        del columns[0]
    if len(columns) < 2:
        raise InputError("A spectrum needs two columns, field and intensity, and this table has one.")

    field = next((column for column in columns if _FIELD.search(header[column])), columns[0])
    if not _FIELD.search(header[field]):
        for kind, pattern in _OTHER_AXES.items():
            if pattern.search(header[field]):
                raise sweep.not_a_field_sweep(kind)
    columns.remove(field)
    if len(columns) > 1:
        columns = [c for c in columns if _INTENSITY.search(header[c]) and not _NOT_INTENSITY.search(header[c])]
    if not columns:
        raise InputError(
            "It is not clear which columns hold the spectrum. Name them in a header row, such as "
            "'Field [mT], Intensity', or 'Field [mT], Scan 1, Scan 2' for repeats."
        )
    return field, columns


def _counts_rows(table: Table, column: int) -> bool:
    first = table.rows[0][column]
    return first in ("0", "1") and table.rows[-1][column] == str(int(first) + len(table.rows) - 1)


def _check_steps(field: np.ndarray, lines: Sequence[int]) -> None:
    """A stray row of numbers, or a mistyped one, shows as a leap or a step back."""
    steps = np.diff(field) * (1 if field[-1] >= field[0] else -1)
    faults = np.flatnonzero((steps < 0) | (steps > _MAX_STEP_OF_SWEEP * np.ptp(field)))
    if faults.size:
        row = faults[0]
        raise InputError(
            f"Line {lines[row + 1]}: the field goes from {field[row]:g} to {field[row + 1]:g}, so this is not one "
            "steady sweep. Put the field in the first column, with one sweep in a file."
        )


def _unit(name: str) -> str | None:
    if bracketed := _BRACKETED_UNIT.search(name):
        return bracketed[1]
    last_word = re.split(r"[\W_]+", name)[-1]
    return last_word if last_word.lower() in sweep.MT_PER_UNIT and name.lower() != "t" else None


def _stated_unit(preamble: Sequence[str]) -> str | None:
    return next((stated[1] for line in preamble if (stated := _STATED_FIELD_UNIT.search(line))), None)


def _frequency_ghz(preamble: Sequence[str]) -> float | None:
    for line in preamble:
        stated = _STATED_FREQUENCY.match(line[:200])
        if stated and (unit := stated[1] or stated[3]):
            return sweep.checked_frequency(float(stated[2].replace(",", ".")) * _GHZ_PER_UNIT[unit.lower()])
    return None
