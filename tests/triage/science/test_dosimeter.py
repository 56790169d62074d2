import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from apps.triage.science.decision import assess
from apps.triage.science.dosimeter import EXTRACTED_ONLY, UNVERIFIED, MouthConditions
from apps.triage.science.paper import on_g_axis
from apps.triage.science.simulator import Instrument
from apps.triage.science.sweeps import gather
from apps.triage.science.vocabulary import Decision, Label
from tests.triage.science.support import CONDITIONS, scans_of, triage, valid_features

SCANS = scans_of(4.0)
SCAN = SCANS[0]
FIELD = SCAN.field_mt


def resampled(spectrum, field_mt):
    return replace(spectrum, field_mt=field_mt, intensity=np.interp(field_mt, spectrum.field_mt, spectrum.intensity))


HARMLESS = {
    "shifted up": lambda s: replace(s, field_mt=FIELD + 0.2),
    "shifted far down": lambda s: replace(s, field_mt=FIELD - 0.8),
    "descending": lambda s: replace(s, field_mt=FIELD[::-1], intensity=s.intensity[::-1]),
    "fewer points": lambda s: resampled(s, np.linspace(FIELD[0], FIELD[-1], 600)),
    "more points": lambda s: resampled(s, np.linspace(FIELD[0], FIELD[-1], 4096)),
    "uneven steps": lambda s: resampled(s, FIELD[0] + 12 * np.linspace(0, 1, 1500) ** 1.2),
    "narrower sweep": lambda s: resampled(s, FIELD[60:-60]),
    "no gain": lambda s: replace(s, gain=None),
    "integers": lambda s: replace(s, intensity=s.intensity.round().astype(np.int32)),
}
UNUSABLE = {
    "frequency is unknown": replace(SCAN, frequency_ghz=None),
    "frequency differs": replace(SCAN, frequency_ghz=34.0, field_mt=FIELD + 876),
    "modulation differs": replace(SCAN, modulation_mt=0.1),
    "power differs": replace(SCAN, power_mw=2.0),
    "does not cover": resampled(SCAN, FIELD[300:]),
    "too few points": resampled(SCAN, FIELD[::16]),
    "axis is unusable": replace(SCAN, field_mt=np.random.default_rng(0).permutation(FIELD)),
}
FAULTY = {
    "flat line": np.zeros(1024),
    "not numbers": np.where(np.arange(1024) == 500, np.nan, SCAN.intensity),
    "clipped": SCAN.intensity.clip(None, 120),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_changes_leave_the_dose_alone(dosimeter, change):
    before, after = (triage(dosimeter, dosimeter.measure(s)) for s in (SCANS, [*map(HARMLESS[change], SCANS)]))
    assert after.scans_valid >= 21
    assert after.dose_gy == pytest.approx(before.dose_gy, rel=0.02)


def test_a_retuned_cavity_gives_the_same_dose(dosimeter):
    sittings = (scans_of(4.0, 300, instrument=Instrument(frequency_ghz=frequency)) for frequency in (9.45, 9.6))
    usual, retuned = (triage(dosimeter, dosimeter.measure(spectra)).dose_gy for spectra in sittings)
    assert retuned == pytest.approx(usual, rel=0.03)


@pytest.mark.parametrize("reason", UNUSABLE)
def test_scans_that_do_not_match_the_calibration_get_no_label(either, reason):
    measured = either.measure([SCAN, UNUSABLE[reason], SCAN])
    assert measured.labels == [Label.VALID, None, Label.VALID]
    assert reason in measured.reasons[1]


@pytest.mark.parametrize("reason", FAULTY)
def test_faulty_signals_get_a_reason_and_spoil_no_neighbour(either, reason):
    measured = either.measure([replace(SCAN, intensity=FAULTY[reason]), SCAN])
    assert measured.labels == [Label.DISTURBED, Label.VALID]
    assert reason in measured.reasons[0]
    np.testing.assert_allclose(measured.features[1], either.measure([SCAN]).features[0], atol=1e-3)


@pytest.mark.parametrize("marker_sign", [0, -1])
def test_scans_without_the_calibrated_marker_are_not_valid(dosimeter, marker_sign):
    assert Label.VALID not in dosimeter.measure(scans_of(4.0, instrument=Instrument(marker_sign=marker_sign))).labels


def test_the_papers_method_needs_the_gain(paper):
    measured = paper.measure([replace(SCAN, gain=None)])
    assert (measured.labels, measured.reasons) == ([None], ["the receiver gain is unknown"])


def test_unrecorded_settings_are_mentioned(dosimeter):
    assert UNVERIFIED in triage(dosimeter, dosimeter.measure([replace(s, power_mw=None) for s in SCANS])).reasons


def test_no_scans_give_no_features(either):
    assert either.measure([]).features.shape == (0, either.feature_count)


def test_the_network_reads_the_averaged_spectrum_from_stored_features(paper):
    model = paper.calibration.paper
    (sweeps,) = gather(SCANS)
    average = on_g_axis(sweeps, model.g_edges, sweeps.gain).mean(axis=0)
    visit = paper.estimate(paper.measure(SCANS).features, paper.calibration.volumes.reference_mm3, CONDITIONS)
    assert visit.dose_gy == pytest.approx(model.network.predict((average - model.mean) / model.deviation)[0], rel=1e-4)


@pytest.mark.parametrize("dose_gy", [0.0, 1.0, 1.9, 6.0, 25.0])
def test_scans_sent_one_at_a_time_give_the_same_result(either, dose_gy):
    features = valid_features(either.measure(scans_of(dose_gy)))
    together = assess([either.estimate(features, 100.0, CONDITIONS)], 2.0)
    apart = assess([either.estimate(row[None], 100.0, CONDITIONS) for row in features], 2.0)
    assert (apart.decision, apart.reasons) == (together.decision, together.reasons)
    assert (apart.dose_gy, apart.high_gy) == pytest.approx((together.dose_gy, together.high_gy))


def test_mouth_conditions_subtract_the_background_and_widen_the_interval(dosimeter):
    measured = dosimeter.measure(scans_of(1.0))
    extracted = triage(dosimeter, measured)
    mouth = triage(dosimeter, measured, conditions=MouthConditions(uncertainty_gy=0.9, background_gy=0.2))
    assert mouth.dose_gy == pytest.approx(extracted.dose_gy - 0.2)
    assert (extracted.decision, mouth.decision) == (Decision.BELOW, Decision.BORDERLINE)
    assert EXTRACTED_ONLY in extracted.reasons
    assert EXTRACTED_ONLY not in mouth.reasons


def test_the_plotted_fit_follows_the_average(dosimeter):
    plot = dosimeter.average_and_fit(SCANS)
    assert np.std(plot.average - plot.fit) < 0.1 * np.std(plot.average)
    assert plot.g[plot.radiation.argmax()] == pytest.approx(2.003, abs=0.001)
    assert plot.g[plot.native.argmax()] > plot.g[plot.radiation.argmax()]


def test_dosing_imports_no_training_library():
    code = "import sys, apps.triage.science.dosimeter, apps.triage.science.decision; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "sklearn", "deap", "django"} & set(loaded)


@given(exponent=st.integers(-30, 30), level=st.floats(-1e4, 1e4))
def test_the_dose_ignores_scale_and_level(dosimeter, exponent, level):
    measured = dosimeter.measure([SCAN, replace(SCAN, intensity=(SCAN.intensity + level) * 10.0**exponent)])
    assert measured.labels == [Label.VALID, Label.VALID]
    np.testing.assert_allclose(measured.features[1], measured.features[0], atol=1e-3)


@given(intensity=arrays(float, 256), frequency=st.just(9.45) | st.floats(), gain=st.none() | st.floats())
def test_arbitrary_numbers_get_finite_features_and_no_physical_dose(dosimeter, intensity, frequency, gain):
    measured = dosimeter.measure(
        [replace(SCAN, field_mt=FIELD[::4], intensity=intensity, frequency_ghz=frequency, gain=gain)]
    )
    assert measured.labels[0] != Label.VALID
    assert measured.reasons[0]
    assert np.isfinite(measured.features).all()
