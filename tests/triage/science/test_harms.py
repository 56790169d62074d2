"""The ways in which a dose pipeline can harm people, and that neither method here does."""

from dataclasses import replace

import numpy as np
import pytest

from apps.triage.science import decision, volume
from apps.triage.science.decision import assess
from apps.triage.science.dosimeter import CLIPPED_HIGH, RARELY_SEATED, REJECTED_HIGH
from apps.triage.science.simulator import Person, draw_person
from apps.triage.science.vocabulary import Decision, Label
from tests.triage.science.support import CONDITIONS, scans_of, triage, valid_features

EMPTY = Person(0.0, seating=0.0)


def test_empty_apertures_do_not_dilute_a_dose(dosimeter):
    result = triage(dosimeter, dosimeter.measure(scans_of(3.0, 8) + scans_of(EMPTY, 14, seed=1)))
    assert result.decision == Decision.ABOVE
    assert result.dose_gy == pytest.approx(3.0, rel=0.15)


@pytest.mark.parametrize("scans", [22, 400])
def test_a_tooth_that_was_never_in_place_is_not_cleared(either, scans):
    result = triage(either, either.measure(scans_of(Person(6.0, seating=0.0), scans)))
    assert result.decision in (Decision.NOT_MEASURED, Decision.BORDERLINE)


def test_a_few_seated_scans_among_many_empty_ones_are_a_doubt(dosimeter):
    measured = dosimeter.measure(scans_of(0.0, 6) + scans_of(EMPTY, 60, seed=1))
    assert dosimeter.doubts(measured.features) == [RARELY_SEATED]


def test_an_unexposed_persons_good_scans_are_kept(dosimeter):
    measured = dosimeter.measure(scans_of(0.0, 300))
    assert measured.labels.count(Label.VALID) >= 294
    assert triage(dosimeter, measured).decision == Decision.BELOW


@pytest.mark.parametrize(("dose_gy", "fewest_valid"), [(20.0, 22), (30.0, 22), (100.0, 15)])
def test_the_highest_doses_are_neither_screened_out_nor_read_low(either, dose_gy, fewest_valid):
    result = triage(either, either.measure(scans_of(Person(dose_gy, line_width=1.04))))
    assert (result.decision, result.above_range) == (Decision.ABOVE, True)
    assert result.scans_valid >= fewest_valid
    assert result.low_gy < dose_gy < result.high_gy
    assert "above the calibrated range" in result.reasons[0]


def test_people_just_over_the_threshold_are_not_cleared_for_a_low_point_estimate(either):
    rng = np.random.default_rng(5)
    people = [draw_person(2.2, rng) for _ in range(150)]
    results = [triage(either, either.measure(scans_of(p, seed=i)), p.volume_mm3) for i, p in enumerate(people)]
    assert sum(result.dose_gy < 2 for result in results) > 10
    assert sum(result.decision == Decision.BELOW for result in results) < 0.01 * len(results)


def test_averaging_does_not_shrink_the_spread_between_teeth(dosimeter):
    result = triage(dosimeter, dosimeter.measure(scans_of(5.0, 1000)))
    assert result.high_gy > 1.2 * result.dose_gy


def test_gain_does_not_scale_the_dose(either):
    low, high = (triage(either, either.measure(scans_of(4.0, gain_db=gain))).dose_gy for gain in (40, 72))
    assert low == pytest.approx(high, rel=1e-3)


def test_a_wrongly_recorded_gain_does_not_clear(either):
    spectra = [replace(spectrum, gain=spectrum.gain * 2.5) for spectrum in scans_of(3.0)]
    assert triage(either, either.measure(spectra)).decision != Decision.BELOW


def test_a_small_tooth_is_corrected_for_its_volume(either):
    result = triage(either, either.measure(scans_of(Person(4.0, volume_mm3=70.0))), 70.0)
    assert result.dose_gy == pytest.approx(4.0, rel=0.2)


def test_a_missing_volume_widens_the_interval_and_says_so(dosimeter):
    measured = dosimeter.measure(scans_of(3.0))
    known, missing = (triage(dosimeter, measured, value) for value in (110.0, None))
    assert missing.high_gy - missing.low_gy > 1.3 * (known.high_gy - known.low_gy)
    assert volume.MISSING in missing.reasons


@pytest.mark.parametrize("volume_mm3", [1100.0, 210.0, 0.11, 0.0, -110.0, float("nan"), float("inf")])
def test_an_implausible_volume_never_clears(either, volume_mm3):
    assert triage(either, either.measure(scans_of(3.0)), volume_mm3).decision == Decision.ABOVE
    unexposed = triage(either, either.measure(scans_of(0.0)), volume_mm3)
    assert unexposed.decision == Decision.BORDERLINE
    assert any("implausible" in reason for reason in unexposed.reasons)


@pytest.mark.parametrize("seating", [0.35, 0.5])
def test_a_half_seated_tooth_is_not_cleared(dosimeter, seating):
    result = triage(dosimeter, dosimeter.measure(scans_of(Person(2.5, seating=seating))))
    assert result.high_gy < 2
    assert result.decision == Decision.BORDERLINE
    assert decision.RESEAT in result.reasons


def test_a_strong_native_signal_is_not_taken_for_a_dose(dosimeter):
    result = triage(dosimeter, dosimeter.measure(scans_of(Person(0.0, native=2.5))))
    assert result.dose_gy < 0.4


def test_exposure_that_the_tooth_cannot_show_withholds_a_clearance(dosimeter):
    visit = dosimeter.estimate(valid_features(dosimeter.measure(scans_of(0.0))), 110.0, CONDITIONS)
    result = assess([visit], 2.0, ["partial-body exposure suspected"])
    assert (result.decision, result.reasons[0]) == (Decision.BORDERLINE, "partial-body exposure suspected")


def test_clipping_at_a_very_high_dose_is_never_a_clearance(either):
    clipped = [replace(spectrum, intensity=spectrum.intensity.clip(-400, 400)) for spectrum in scans_of(30.0)]
    alone, with_low_scans = (triage(either, either.measure(clipped + low)) for low in ([], scans_of(0.3, 10)))
    assert (alone.decision, with_low_scans.decision) == (Decision.NOT_MEASURED, Decision.BORDERLINE)
    assert CLIPPED_HIGH in alone.reasons


def test_rejected_scans_that_read_high_are_mentioned(dosimeter):
    result = triage(dosimeter, dosimeter.measure(scans_of(15.0, disturbed_share=1.0)))
    assert result.decision == Decision.NOT_MEASURED
    assert REJECTED_HIGH in result.reasons


@pytest.mark.parametrize("shift_mt", [-0.4, -0.2, -0.1, 0.1, 0.2, 0.4])
def test_a_field_shift_that_misleads_the_network_does_not_clear(paper, shift_mt):
    spectra = [replace(spectrum, field_mt=spectrum.field_mt + shift_mt) for spectrum in scans_of(2.6)]
    assert triage(paper, paper.measure(spectra)).decision != Decision.BELOW


@pytest.mark.parametrize("shift_mt", [-0.1, 0.1])
def test_a_displaced_native_line_neither_adds_nor_hides_a_dose(dosimeter, shift_mt):
    result = triage(dosimeter, dosimeter.measure(scans_of(Person(1.0, native_shift_mt=shift_mt), 100)))
    assert result.dose_gy == pytest.approx(1.0, abs=0.15)
