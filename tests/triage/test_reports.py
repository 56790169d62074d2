import io
import shutil
import subprocess
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from apps.accounts.models import User
from apps.core.exports import NOTICE
from apps.triage.documents import printed
from apps.triage.models import Casualty, Incident, Review
from tests.triage.station import scans_of

NAME = "Łucja Nguyễn 张伟 <b>&"


@pytest.fixture
def drill(station):
    station.upload(scans_of("A1", 4) | scans_of("A2", 0, seed=1) | scans_of("A3", 1.8, seed=2))
    Incident.objects.update(simulated=True)
    reviewer = User.objects.create_user("reviewing-clinician")
    Casualty.objects.filter(tag="A1").update(name=NAME, review=Review.SIGNED, signed_by=reviewer)
    Casualty.objects.filter(tag="A2").update(name="=1+1", review=Review.RETURNED, signed_by=reviewer)
    Casualty.objects.filter(tag="A3").update(name="<r><t>&</r>")
    return station


def text_of(content):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH.")
    return subprocess.run(
        ["pdftotext", "-raw", "-", "-"], input=content, capture_output=True, check=True
    ).stdout.decode()


def test_the_workbook_agrees_with_the_csv_and_holds_no_formula(drill):
    content = drill.download(f"incidents/{drill.incident}/report.xlsx")
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    header, *cells = book.get_sheet_by_name("Simulated casualties", load_merged_cells=False).to_python()
    rows, report = {row[0]: dict(zip(header, row, strict=True)) for row in cells}, drill.report()
    assert (rows["A1"]["name"], rows["A2"]["name"], rows["A3"]["name"].strip()) == (NAME, "=1+1", "<r><t>&</r>")
    assert rows["A1"]["dose_gy"] == float(report["A1"]["dose_gy"])
    assert (report["A1"]["reviewer"], report["A2"]["reviewer"]) == ("reviewing-clinician", "")
    assert str(book.get_sheet_by_name("Summary", load_merged_cells=False).to_python()).count(NOTICE) == 1
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        assert "xl/charts/chart1.xml" in package.namelist()
        assert not any(b"<f>" in package.read(name) for name in package.namelist() if "worksheets" in name)


def test_each_pdf_says_who_what_and_how(drill):
    for route in (f"incidents/{drill.incident}", f"casualties/{drill.casualty('A1')['id']}"):
        text = " ".join(text_of(drill.download(f"{route}/report.pdf")).split())
        for expected in (NAME, "Above threshold", "template fit", "radweb 0.", "reviewing-clinician", "Simulated data"):
            assert expected in text
        assert text.count(NOTICE) == 1


def test_long_text_keeps_a_casualty_on_one_page(drill):
    long = {"name": "张" * 200, "notes": "W" * 10_000, "symptoms": "م" * 1000, "reasons": ["word " * 900] * 9}
    Casualty.objects.filter(tag="A1").update(**long)
    assert text_of(drill.download(f"casualties/{drill.casualty('A1')['id']}/report.pdf")).count("\f") == 1
    assert "A3" in text_of(drill.download(f"incidents/{drill.incident}/report.pdf"))


def test_a_large_incidents_pdf_lists_the_worst_and_says_so(drill, monkeypatch):
    monkeypatch.setattr(printed, "MOST_LISTED", 1)
    text = text_of(drill.download(f"incidents/{drill.incident}/report.pdf"))
    assert "The worst 1 of 2 not cleared" in text
    assert "A2" not in text
