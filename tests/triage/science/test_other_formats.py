import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from apps.core.errors import InputError
from apps.triage.science.formats import group_files, read_spectra
from apps.triage.science.spectrum import MT_PER_GHZ
from tests.triage.science.support import scans_of

SETTINGS = {
    "magnettech/newformat.spe": (200, 0.02, None),
    "magnettech/test-magnettech.xml": (1, 0.001, 1),
    "jeol/C60": (500, 0.025, 0.998),
    "adani/Mn.json": (None, 0.1, 0.3162278),
    "adani/pyrelen-2mT5mmAugstaak300sek.dat": (700, 0.006, None),
    "ciqtek/CIQTEK_1D.epr": (None, 0.1, 3.162278),
    "active-spectrum/10uM_TEMPOL_CAP_SQ__140828_122013.ESR": (None, None, 10),
}


@pytest.fixture
def formats(shared_data):
    return shared_data / "epr" / "formats"


def read(path):
    companions = {p.suffix.lower(): p.read_bytes() for p in path.parent.glob(f"{path.stem}.*") if p != path}
    return read_spectra(path.name, path.read_bytes(), companions)


@pytest.mark.parametrize("name", SETTINGS)
def test_gain_modulation_and_power(formats, name):
    (spectrum,) = read(formats / name)
    assert (spectrum.gain, spectrum.modulation_mt, spectrum.power_mw) == pytest.approx(SETTINGS[name])
    assert spectrum.why_no_repeat is None


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.97])
def test_a_truncated_file_is_refused(formats, name, share):
    content = (formats / name).read_bytes()
    with pytest.raises(InputError):
        read_spectra(name, content[: int(share * len(content))], {})


@pytest.mark.parametrize(
    ("name", "sound", "damaged"),
    [
        ("adani/Mn.json", b"34.470682850055013", b"NaN"),
        ("ciqtek/CIQTEK_1D.epr", b"6.571434", b"null"),
        ("magnettech/test-magnettech.xml", b"4JLQAhpE5D8=", b"AAAAAAAA+H8="),
        ("active-spectrum/10uM_TEMPOL_CAP_SQ__140828_122013.ESR", b"-0.112973", b"NaN"),
    ],
)
def test_nan_is_refused(formats, name, sound, damaged):
    with pytest.raises(InputError, match="NaN"):
        read_spectra(name, (formats / name).read_bytes().replace(sound, damaged), {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'),
        ("a.xml", b"<settings/>"),
        ("a.json", b"[" * 100_000),
        ("a.epr", b'{"type": 1, "dataStore": 2, "setting": 3}'),
        ("notes", b"Call the laboratory"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_documents_are_refused(name, content):
    with pytest.raises(InputError):
        read_spectra(name, content, {})


def test_files_without_a_suffix_are_recordings_of_their_own():
    assert group_files(["v1.2/scanA", "v1.2/scana", "7 11.15", "C60"]).recordings == [(n, {}) for n in range(4)]


def test_the_adani_marker_lines_lie_where_published(formats):
    (spectrum,) = read(formats / "adani/Mn.json")
    markers = json.loads((formats / "expected.json").read_text())["files"]["adani/Mn.json"]["mn_markers"]
    for line_mt in markers["field_mT"]:
        near = np.abs(spectrum.field_mt - line_mt) < 1
        low, high = spectrum.field_mt[near][[spectrum.intensity[near].argmin(), spectrum.intensity[near].argmax()]]
        assert low < high
        assert (low + high) / 2 == pytest.approx(line_mt, abs=0.02)


def test_a_power_sweep_is_not_repeats(formats):
    spectra = read(formats / "esp-winepr/EMX_2Dpowersweep.par")
    assert ["power sweep" in spectrum.why_no_repeat for spectrum in spectra] == [True] * 13
    assert [spectrum.why_no_repeat for spectrum in read(formats / "bes3t/BDPA-2DFieldDelay.DSC")] == [None] * 10


def test_a_step_of_a_power_sweep_gets_no_label_even_at_the_calibrated_power(either):
    repeat, step = scans_of(5.0, 2)
    measured = either.measure([repeat, replace(step, why_no_repeat="one step of a power sweep")])
    assert measured.labels == ["valid", None]
    assert "power sweep" in measured.reasons[1]
    assert measured.features[1, 0] == 0


def test_the_signal_of_real_enamel_rises_with_dose(shared_data):
    folder = shared_data / "epr" / "dose-series" / "calio-enamel"
    heights = defaultdict(list)
    for name, expected in json.loads((folder / "expected.json").read_text())["files"].items():
        (spectrum,) = read(folder / name)
        g = MT_PER_GHZ * spectrum.frequency_ghz / spectrum.field_mt
        height = np.ptp(spectrum.intensity[(g > 1.988) & (g < 2.012)])
        assert height == pytest.approx(expected["peak_to_peak"], rel=1e-4)
        heights[expected["added_dose_gy"]].append(height)
    mean = {dose: np.mean(values) for dose, values in heights.items()}
    # 50 Gy is 2% of the fossil's own dose, and the labels of the two highest doses were probably exchanged.
    assert max(mean[0], mean[50]) < mean[100] < mean[600] < mean[2400] < min(mean[8000], mean[15000])
