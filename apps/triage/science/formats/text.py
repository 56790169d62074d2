"""A table of field and intensity, as text or XLSX."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from apps.core.errors import InputError
from apps.core.tables import Table, column_key, read_numbers
from apps.triage.science.formats import sweep
from apps.triage.science.spectrum import Spectrum

_FIELD = re.compile(r"field|feld|champ|磁场|^(?:b0?|h|x|mt|gauss)(?![a-z])", re.IGNORECASE)
_INTENSITY = re.compile(r"intens|signal|absorption|amplitude|scan|trace|real|强度|^y(?![a-z])", re.IGNORECASE)
_NOT_INTENSITY = re.compile(r"imag|quad|mod|time|number|index|err|std", re.IGNORECASE)
# Counted as repeats, the first would dilute the signal and the second would narrow the interval.
_NOT_THE_SAMPLE = re.compile(
    r"(?<![a-z])(?:background|baseline|blank|empty|reference|noise|simul|resid|fit(?:ted)?(?![a-z])|integra[lt](?!ion))"
    r"|背景",
    re.IGNORECASE,
)
_DERIVED = re.compile(
    r"(?<![a-z])(?:(?:mean|sum)(?![a-z])|summed|average|avg|median|total|smooth|filter|normali|correct|subtract)|平均",
    re.IGNORECASE,
)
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
    field_of = _choose_columns(table)
    sweep.check_shape(len(table.rows), len(field_of))
    fields = {column: sweep.checked_values(table.numbers(column)) for column in sorted(set(field_of.values()))}
    for field in fields.values():
        _check_steps(field, table.lines)
    traces = {column: sweep.checked_values(table.numbers(column)) for column in field_of}
    # The unit is asked for last, so that nobody supplies it only to have the file refused.
    stated_unit = _stated_unit(table.preamble)
    fields_mt = {
        column: sweep.checked_axis(field * sweep.mt_per_unit(_unit(table.header[column]) or stated_unit, field_unit))
        for column, field in fields.items()
    }
    frequency_ghz = _frequency_ghz(table.preamble)
    no_repeats = _no_repeats(table, traces)
    return [
        Spectrum(fields_mt[field_of[column]], trace, frequency_ghz, why_no_repeat=no_repeats.get(column))
        for column, trace in traces.items()
    ]


def _choose_columns(table: Table) -> dict[int, int]:
    """For each column of intensities, the column of its field."""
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
    named = {c for c in columns if _INTENSITY.search(header[c]) and not _NOT_INTENSITY.search(header[c])}
    traces = named if len(columns) > 1 else set(columns)
    if not traces:
        raise InputError(
            "It is not clear which columns hold the spectrum. Name them in a header row, such as "
            "'Field [mT], Intensity', or 'Field [mT], Scan 1, Scan 2' for repeats."
        )
    # Scans that were pasted side by side each bring their own field.
    field_name, field_of = _unnumbered(header[field]), {}
    for column in columns:
        if column in traces:
            field_of[column] = field
        elif field_name and _unnumbered(header[column]) == field_name:
            field = column
    return field_of


def _no_repeats(table: Table, columns: Collection[int]) -> dict[int, str]:
    """The columns to show but keep out of a dose, and why. A stored scan finds its trace by position, so
    none is left out."""
    if table.problems:
        return dict.fromkeys(columns, "one of several sheets: save each scan as a file of its own")
    # A word of a name such as "FitSignal" starts at its capital. A reference tooth is itself a sample.
    names = {c: re.sub(r"(?<=[a-z])(?=[A-Z])|(?i:reference[ _]?tooth)", " ", table.header[c]) for c in columns}
    derived = {c: "a column worked out from scans, not a scan" for c in columns if _DERIVED.search(names[c])}
    others = {c: "a background or a fit, not a scan" for c in columns if _NOT_THE_SAMPLE.search(names[c])}
    others |= derived
    if len(others) == len(columns) and len({_unnumbered(table.header[column]) for column in derived}) == 1:
        # Nothing is there as measured, and all that was worked out is of one kind.
        return {column: kind for column, kind in others.items() if column not in derived}
    return others


def _unnumbered(name: str) -> str:
    return re.sub(r"\d", "", column_key(name))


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
    """Brackets may hold a remark, as in "Field in mT (corrected)", or a unit that is not one of field."""
    bracketed = _BRACKETED_UNIT.findall(name)
    last_word = re.split(r"[\W_]+|(?<=[Ff]ield)", _BRACKETED_UNIT.sub("", name).strip())[-1]
    known = [unit for unit in (*bracketed, last_word) if unit.lower() in sweep.MT_PER_UNIT and name.lower() != "t"]
    return next(iter(known + bracketed), None)


def _stated_unit(preamble: Sequence[str]) -> str | None:
    return next((stated[1] for line in preamble if (stated := _STATED_FIELD_UNIT.search(line))), None)


def _frequency_ghz(preamble: Sequence[str]) -> float | None:
    """A line that names the microwaves comes first: a bare "Frequency" may be that of the modulation."""
    for line in sorted(preamble, key=lambda line: not re.match(r"\W*m", line, re.IGNORECASE)):
        stated = _STATED_FREQUENCY.match(line[:200])
        if stated and (unit := stated[1] or stated[3]):
            return sweep.checked_frequency(float(stated[2].replace(",", ".")) * _GHZ_PER_UNIT[unit.lower()])
    return None
