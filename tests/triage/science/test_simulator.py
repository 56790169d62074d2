import numpy as np
import pytest

from apps.triage.science.simulator import (
    INSTRUMENTS,
    Instrument,
    calibration_archive,
    calibration_sittings,
    incident_archive,
    person_files,
)
from apps.triage.science.simulator.lines import OFFSETS_MT, line_tables
from apps.triage.science.spectrum import MT_PER_GHZ
from apps.triage.science.sweeps import resonance_mt
from apps.triage.science.vocabulary import Label
from tests.triage.science.support import read_cases


def test_the_lines_lie_at_their_published_positions():
    radiation, _, marker = line_tables(9.45, 0.1)
    g = MT_PER_GHZ * 9.45 / (resonance_mt(9.45) + OFFSETS_MT)
    absorption = marker.cumsum()
    assert 2.0326 < g[(absorption * (g > 2)).argmax()] < 2.0344
    assert 1.9806 < g[(absorption * (g < 2)).argmax()] < 1.9823
    assert g[(radiation * (g < 1.999)).argmin()] == pytest.approx(1.9973, abs=0.0004)


@pytest.mark.parametrize("instrument", INSTRUMENTS, ids=lambda instrument: instrument.name)
def test_a_calibration_archive_reads_back_as_simulated(instrument):
    cases = read_cases(calibration_archive(instrument, seed=1, teeth=3, scans=4))
    for name, sitting in calibration_sittings(instrument, seed=1, teeth=3, scans=4):
        case, simulated = cases[name], sitting.spectra[-1]
        assert (case.dose_gy, case.labels) == (sitting.person.dose_gy, sitting.labels)
        np.testing.assert_array_equal(case.spectra[-1].intensity, simulated.intensity)
        np.testing.assert_allclose(case.spectra[-1].field_mt, simulated.field_mt)
        for setting in ("frequency_ghz", "gain", "modulation_mt", "power_mw"):
            assert getattr(case.spectra[-1], setting) == pytest.approx(getattr(simulated, setting))


def test_an_incident_archive_is_repeatable_and_matches_its_truth():
    content, truth = incident_archive(Instrument(), seed=1, people=80, scans=3)
    assert content == incident_archive(Instrument(), seed=1, people=80, scans=3)[0]
    cases = read_cases(content, truth.doses_gy, truth.labels)
    assert len(cases) == 80
    assert truth.never_seated
    assert all(Label.VALID not in cases[name].labels for name in truth.never_seated)


def test_more_scans_of_a_person_can_continue_the_numbering():
    assert list(person_files(Instrument(), "A7", 3.0, seed=1, scans=1, first_number=23)) == [
        "A7/A7_023.DSC",
        "A7/A7_023.DTA",
    ]
