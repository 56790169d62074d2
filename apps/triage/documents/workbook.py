"""The XLSX of an incident. Rows go to disk as they are written, so memory does not grow with them."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any

from xlsxwriter import Workbook

from apps.accounts.models import User
from apps.core.exports import NOTICE, SIMULATED
from apps.triage.documents.summary import SCOPE, Summary, calibration_facts, imprint, summarise
from apps.triage.figures.plots import BAR_STYLES
from apps.triage.models import DECISIONS, Incident
from apps.triage.services.census import BIN_GY, LAST_BIN
from apps.triage.services.reports import CASUALTY_COLUMNS, casualty_cells

ROWS_PER_SHEET = 1_000_000
CHUNK_BYTES = 2**20
WIDTHS = {"reasons": 60, "name": 24, "severity": 34, "calibration": 30, "updated_at": 26}


def incident_workbook(user: User, incident: Incident) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        with Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
            summary = summarise(incident)
            front = _summary_sheet(book, incident, summary)
            _casualty_sheets(book, casualty_cells(user, incident), simulated=incident.simulated)
            if summary.census.by_dose:
                front.insert_chart("D2", _dose_chart(book, summary))
        file.seek(0)
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _write(sheet: Any, row: int, cells: Sequence[Any], style: Any = None) -> None:
    """XlsxWriter's own `write` would make formulas and links of some text."""
    for column, cell in enumerate(cells):
        if isinstance(cell, str):
            if cell.startswith("<r>") and cell.endswith("</r>"):
                cell = f" {cell}"  # XlsxWriter would copy it into the file as markup.
            if cell:
                sheet.write_string(row, column, cell, style)
        elif cell is not None:
            sheet.write_number(row, column, cell, style)


def _summary_sheet(book: Workbook, incident: Incident, summary: Summary) -> Any:
    sheet = book.add_worksheet("Summary")
    sheet.set_column(0, 0, 18, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, 70, book.add_format({"text_wrap": True, "valign": "top"}))
    facts = [
        ("Incident", incident.name),
        *([("Drill", SIMULATED)] if incident.simulated else []),
        *summary.facts,
        *(fact for calibration in summary.calibrations for fact in calibration_facts(calibration)),
        ("Software", imprint()),
        ("Notice", f"{SCOPE} {NOTICE}"),
    ]
    for row, fact in enumerate(facts):
        _write(sheet, row, fact)
    return sheet


def _casualty_sheets(book: Workbook, rows: Iterator[Sequence[Any]], *, simulated: bool) -> None:
    bold = book.add_format({"bold": True, "bottom": 1})
    for number in count(1):
        name = "Simulated casualties" if simulated else "Casualties"
        sheet, written = book.add_worksheet(f"{name} {number}" if number > 1 else name), 0
        for column, title in enumerate(CASUALTY_COLUMNS):
            sheet.set_column(column, column, WIDTHS.get(title, 18))
        sheet.freeze_panes(1, 1)
        _write(sheet, 0, CASUALTY_COLUMNS, bold)
        for written, cells in enumerate(islice(rows, ROWS_PER_SHEET), 1):
            _write(sheet, written, cells)
        sheet.autofilter(0, 0, written, len(CASUALTY_COLUMNS) - 1)
        if written < ROWS_PER_SHEET:
            return


def _dose_chart(book: Workbook, summary: Summary) -> Any:
    sheet, chart = book.add_worksheet("Doses"), book.add_chart({"type": "column", "subtype": "stacked"})
    sheet.set_column(0, len(BAR_STYLES), 18)
    _write(sheet, 0, ["Dose (Gy)", *(dict(DECISIONS)[decision] for decision in BAR_STYLES)])
    indices = [index for _, index in summary.census.by_dose]
    bins = range(min(0, *indices), max(indices) + 1)
    for row, index in enumerate(bins, 1):
        span = f"{index * BIN_GY:g} " + ("or more" if index == LAST_BIN else f"to {(index + 1) * BIN_GY:g}")
        _write(sheet, row, [span, *(summary.census.by_dose.get((decision, index), 0) for decision in BAR_STYLES)])
    for column, (colour, _) in enumerate(BAR_STYLES.values(), 1):
        cells = {"categories": ["Doses", 1, 0, len(bins), 0], "values": ["Doses", 1, column, len(bins), column]}
        chart.add_series(cells | {"name": ["Doses", 0, column], "fill": {"color": colour}, "gap": 10})
    chart.set_x_axis({"name": "Dose (Gy)"})
    chart.set_y_axis({"name": "People"})
    chart.set_size({"width": 720, "height": 380})
    return chart
