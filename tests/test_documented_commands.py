"""Runs the very commands that the guides show."""

import csv
import os
import re
import shutil
import subprocess
from pathlib import Path

import nibabel
import pytest

from apps.core.zipping import zip_files
from radweb.demo.client import Client
from tests.imaging.department import EFFORT, cohort, files_of_head, head
from tests.respiration.clinic import breathing
from tests.triage.station import scans_of, teeth

DOCS = Path(__file__).parents[1] / "docs"

pytestmark = pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="curl or jq is not on PATH.")


def commands(page, heading):
    return re.search(rf"## {heading}\n.*?```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def variables(running_radweb):
    running_radweb.command("adduser", "guide", "--team", "Guide", "--role", "physicist")
    token = running_radweb.command("token", "guide")
    patient = Client(running_radweb.url, token).post("patients/", identifier="G1", family_name="Test")["id"]
    return {"URL": running_radweb.url, "TOKEN": token, "PATIENT": str(patient), "EFFORT": str(EFFORT)}


@pytest.fixture
def follow(variables, tmp_path):
    def run(page, heading, files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        script = commands("api.md", "With curl") + commands(page, heading)
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | variables, check=True, timeout=300)
        return tmp_path

    return run


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_triage(follow):
    files = {"calibration.zip": teeth(), "incident.zip": zip_files(scans_of("A1", 0) | scans_of("A2", 5, 1))}
    report = rows(follow("triage.md", "Triage with curl", files) / "report.csv")
    assert [row["decision"] for row in report] == ["above_threshold", "below_threshold"]


def test_breathing(follow):
    predictions = rows(follow("respiration.md", "Breathing with curl", {"trace.csv": breathing()}) / "predictions.csv")
    assert len(predictions) == pytest.approx(120, abs=2)


def test_pseudo_ct(follow):
    folder = follow("imaging.md", "Pseudo-CT with curl", {"cohort.zip": cohort(), **files_of_head()})
    assert nibabel.load(folder / "pseudo-ct.nii.gz").shape == head().t1.voxels.shape
