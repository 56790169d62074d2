import csv
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.triage.station import scans_of, teeth, zip_files

GUIDE = Path(__file__).parents[2] / "docs" / "api.md"


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="curl and jq are not both on PATH.")
def test_the_curl_guide_gives_a_report(running_radweb, tmp_path):
    running_radweb.command("adduser", "guide", "--team", "Guide", "--role", "physicist")
    (tmp_path / "calibration.zip").write_bytes(teeth())
    (tmp_path / "incident.zip").write_bytes(zip_files(scans_of("A1", 0) | scans_of("A2", 5, 1)))
    script = re.search(r"## Triage with curl.*?```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    variables = {"URL": running_radweb.url, "TOKEN": running_radweb.command("token", "guide")}
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | variables, check=True, timeout=180)
    with (tmp_path / "report.csv").open() as report:
        assert [row["decision"] for row in csv.DictReader(report)] == ["above_threshold", "below_threshold"]
