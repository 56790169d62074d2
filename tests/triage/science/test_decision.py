import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.triage.science import decision, pooling
from apps.triage.science.decision import assess
from apps.triage.science.uncertainty import Errors, Spread
from apps.triage.science.visit import Readings, VisitEstimate
from apps.triage.science.vocabulary import Decision, severity_band

ERRORS = Errors(scan=Spread(0.25, 0.05), tooth=Spread(0.1, 0.12), quantile=2.04)


def visit(*groups, physical_gy=None):
    """Each group is a dose and a number of scans, whose noise averages to zero."""
    doses = np.concatenate([dose + 0.2 * (np.arange(scans) % 2 - scans // 2 / scans) for dose, scans in groups])
    readings = Readings(doses, ERRORS)
    physical = readings if physical_gy is None else Readings(np.full(len(doses), physical_gy), ERRORS)
    return VisitEstimate(readings, physical, native=1.0, max_dose_gy=10.0)


@pytest.mark.parametrize(
    ("dose_gy", "expected"),
    [(-0.1, Decision.BELOW), (1.2, Decision.BELOW), (1.7, Decision.BORDERLINE), (2.01, Decision.ABOVE)],
)
def test_a_clearance_needs_the_whole_interval_under_the_threshold(dose_gy, expected):
    assert assess([visit((dose_gy, 22))], 2.0).decision == expected


@pytest.mark.parametrize("visits", [[], [visit((0.0, 2)), visit((0.0, 2))]])
def test_too_few_scans_are_not_measured_rather_than_zero(visits):
    result = assess(visits, 2.0, ["a doubt"])
    assert (result.decision, result.dose_gy, result.low_gy, result.high_gy) == (Decision.NOT_MEASURED, None, None, None)
    assert "a doubt" in result.reasons


def test_too_few_scans_that_read_high_say_so_first():
    assert assess([visit((9.0, 3))], 2.0).reasons[0] == decision.READS_HIGH


def test_two_people_under_one_tag_get_the_higher_dose():
    result = assess([visit((0.0, 60)), visit((3.0, 10))], 2.0)
    assert (result.decision, result.low_gy) == (Decision.ABOVE, 0)
    assert result.dose_gy == pytest.approx(3.0)
    assert pooling.VISITS_DISAGREE in result.reasons


def test_visits_that_disagree_under_the_threshold_are_not_cleared():
    result = assess([visit((0.0, 22)), visit((1.1, 22))], 2.0)
    assert (result.decision, result.reasons) == (Decision.BORDERLINE, [pooling.VISITS_DISAGREE])


def test_visits_that_differ_by_reseating_are_cleared():
    assert assess([visit((0.8, 22)), visit((1.05, 22))], 2.0).decision == Decision.BELOW


def test_two_groups_in_one_visit_get_the_higher_dose():
    result = assess([visit((0.0, 16), (2.6, 6))], 2.0)
    assert (result.decision, result.reasons) == (Decision.ABOVE, [pooling.SCANS_DISAGREE])


def test_one_stray_scan_withholds_a_clearance_without_raising_an_alarm():
    assert assess([visit((0.0, 500), (2.6, 1))], 2.0).decision == Decision.BORDERLINE


@pytest.mark.parametrize(("dose_gy", "expected"), [(11.0, Decision.ABOVE), (9.0, Decision.BORDERLINE)])
def test_a_threshold_above_the_calibrated_range_clears_nobody_by_extrapolation(dose_gy, expected):
    result = assess([visit((dose_gy, 22))], 20.0)
    assert result.decision == expected
    assert "calibrated range" in result.reasons[0]


@pytest.mark.parametrize(
    ("physical_gy", "reason"), [(1.8, decision.PHYSICAL_OBJECTS), (4.0, decision.PHYSICAL_READS_HIGH)]
)
def test_the_physical_fit_guards_another_methods_clearance(physical_gy, reason):
    result = assess([visit((0.5, 22), physical_gy=physical_gy)], 2.0)
    assert (result.decision, result.reasons) == (Decision.BORDERLINE, [reason])


def test_severity_bands_change_at_the_published_limits():
    doses = (0, 0.99, 1, 1.99, 2, 3.49, 3.5, 5.49, 5.5, 30)
    bands = [severity_band(dose) for dose in doses]
    assert bands[::2] == bands[1::2]
    assert len(set(bands)) == 5


@given(
    st.floats(2.001, 50), st.integers(3, 30), st.lists(st.tuples(st.floats(-0.5, 2), st.integers(1, 200)), max_size=5)
)
def test_a_high_visit_is_never_averaged_down_to_a_clearance(dose_gy, scans, others):
    assert assess([visit((dose_gy, scans)), *map(visit, others)], 2.0).decision != Decision.BELOW


@given(st.lists(st.tuples(st.floats(-1, 40), st.integers(5, 30)), min_size=1, max_size=4), st.floats(0.1, 15))
def test_the_decision_agrees_with_an_ordered_interval(groups, threshold_gy):
    result = assess([*map(visit, groups)], threshold_gy)
    assert 0 <= result.low_gy <= result.dose_gy < result.high_gy
    assert result.decision != Decision.BELOW or result.high_gy < threshold_gy
    assert result.decision == Decision.ABOVE or result.dose_gy < threshold_gy
    assert result.decision != Decision.BORDERLINE or result.reasons


@given(st.floats(0.5, 30), st.integers(1, 40))
def test_more_visits_never_narrow_the_interval_past_the_spread_between_teeth(dose_gy, visits):
    result = assess([visit((dose_gy, 10))] * visits, 2.0)
    assert result.high_gy > ERRORS.tooth.interval(dose_gy, ERRORS.quantile)[1]
