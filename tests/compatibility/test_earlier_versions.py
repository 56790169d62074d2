import json
from pathlib import Path

import pytest

from radweb.demo.client import Client
from tests.compatibility.record import computed_values, stored_values
from tests.services import RunningRadweb

RECORDED = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.mark.parametrize("folder", RECORDED, ids=lambda folder: folder.name)
def test_what_an_earlier_version_stored_opens_whole(folder):
    expected = json.loads((folder / "expected.json").read_text())
    radweb = RunningRadweb()
    radweb.command("restore", str(folder / "backup.zip"))
    with radweb:
        api = Client(radweb.url, radweb.command("token", "admin"))
        for name, values in stored_values(api).items():
            assert values == pytest.approx(expected["stored"][name]), name
        # Processors differ in their rounding, and some compute the U-Net in 16 bits.
        for name, values in computed_values(api, (folder / "model.safetensors").read_bytes()).items():
            assert values == pytest.approx(expected["computed"][name], rel=0.01, abs=0.02), name
