import json
from dataclasses import replace

import numpy as np
import pytest

from apps.core.errors import InputError
from apps.respiration.science.evaluation import evaluate
from apps.respiration.science.metrics import measure, truth_at
from apps.respiration.science.pretraining import read_recordings
from apps.respiration.science.simulator import simulate, simulate_pair
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import Method


def evaluated(trace, method=Method.DEFAULT, fit_fraction=0.5, horizon_s=0.3, **extra):
    return evaluate(trace, method, [horizon_s], fit_fraction, None, seed=0, progress=lambda *_: None, **extra)[0]


def test_truth_is_unknown_in_a_gap_on_lost_track_and_past_the_end():
    time_s = np.array([0, 0.1, 0.2, 0.3, 0.4, 1.4, 1.5])
    trace = Trace(time_s, 10 * time_s[:, None], time_s != 0.2)
    truth = truth_at(trace, np.array([0.05, 0.1, 0.15, 0.2, 0.4, 0.9, 1.5, 1.51]))
    np.testing.assert_allclose(truth[:, 0], [0.5, 1, np.nan, np.nan, 4, np.nan, 15, np.nan])


def test_metrics_of_a_worked_example():
    truth = np.array([[0.0, 0, 0], [10, 0, 0], [np.nan] * 3])
    forecast = np.array([[3.0, 4, 0], [10, 0, 1], [0, 0, 0]])
    metrics = measure(forecast, truth, truth + np.array([6, 0, 0]), np.full(3, 2.0), 0.1)
    assert metrics.pop("mae_mm") == [1.5, 2, 0.5]
    assert metrics == pytest.approx(
        {
            "mae_3d_mm": 3,
            "rmse_mm": 13**0.5,
            "relative_squared_error": (26 / 50) ** 0.5,
            "no_prediction_mae_mm": 6,
            "reduction": 0.5,
            "p95_mm": 4.8,
            "max_mm": 5,
            "seconds_over_2mm": 0.1,
            "share_over_2mm": 0.5,
            "coverage": 0.5,
            "samples": 2,
        }
    )


@pytest.mark.parametrize(
    ("rate_hz", "axes", "horizon_s"), [(5, 3, 0.45), (30, 1, 0.05), (12.5, 3, 1.0), (100, 1, 0.217)]
)
def test_the_default_helps_and_covers_at_any_rate_and_horizon(rate_hz, axes, horizon_s):
    trace = simulate(6, 90, rate_hz, axes)
    metrics = evaluated(trace, fit_fraction=0.3, horizon_s=horizon_s).metrics
    assert metrics["reduction"] > 0.4
    assert 0.92 <= metrics["coverage"] <= 0.98


def test_a_messy_recording_has_a_finite_forecast_for_every_test_sample():
    clean, rng = simulate(8, 60, 30, 3), np.random.default_rng(0)
    kept = (rng.random(len(clean)) > 0.02) & (np.abs(clean.time_s - 40) > 1)
    time_s = (clean.time_s + rng.uniform(0, 0.008, len(clean)))[kept]
    tracked = np.abs(time_s - 50) > 0.5
    trace = Trace(time_s, np.where(tracked[:, None], (clean.position[kept] + 900).round(1), 0), tracked)
    evaluation = evaluated(trace)
    np.testing.assert_array_equal(evaluation.issued_s, time_s[len(trace) // 2 :])
    assert np.isfinite(evaluation.forecast).all()
    assert evaluation.metrics["reduction"] > 0.5


def test_a_flat_trace_has_no_ratios():
    metrics = evaluated(Trace(np.arange(300) / 10, np.full((300, 1), 3.0), np.ones(300, bool))).metrics
    assert json.loads(json.dumps(metrics, allow_nan=False))["reduction"] is None
    assert metrics["max_mm"] < 1e-6


def test_a_test_part_without_targets_is_refused():
    with pytest.raises(InputError, match="too short"):
        evaluated(simulate(0, 2, 10, 1), fit_fraction=0.9)


def test_the_tumour_is_forecast_from_the_surrogate_alone():
    tumour, surrogate = simulate_pair(0, 80, 10)
    evaluation = evaluated(tumour, surrogate=surrogate)
    assert evaluation.metrics["reduction"] > 0.2
    assert evaluation.metrics["correlation_mae_3d_mm"] < evaluation.metrics["no_prediction_mae_mm"]
    hidden = replace(tumour, position=np.where(tumour.time_s[:, None] < 40, tumour.position, 0))
    np.testing.assert_array_equal(evaluated(hidden, surrogate=surrogate).forecast, evaluation.forecast)


def test_a_surrogate_on_another_clock_lends_no_future_sample():
    tumour, surrogate = simulate_pair(1, 60, 30)
    tumour, surrogate = tumour[::3], surrogate[::4]
    changed = replace(surrogate, position=surrogate.position + 9 * (surrogate.time_s[:, None] > 45.01))
    first, second = (evaluated(tumour, surrogate=signal) for signal in (surrogate, changed))
    np.testing.assert_array_equal(first.forecast[first.issued_s < 45.01], second.forecast[first.issued_s < 45.01])


def test_a_surrogate_needs_a_fitted_part():
    tumour, surrogate = simulate_pair(0, 30, 10)
    with pytest.raises(InputError, match="correlation model"):
        evaluated(tumour, fit_fraction=0, surrogate=surrogate)


@pytest.mark.parametrize("name", ["jeong09", "s1_run1"])
def test_the_default_beats_ridge_on_real_people_it_never_saw(shared_data, name):
    (trace,) = (r.trace for r in read_recordings(shared_data / "respiration") if r.name == name)
    default, ridge = (evaluated(trace, method).metrics for method in (Method.DEFAULT, Method.AUTOREGRESSION))
    assert default["mae_3d_mm"] < 0.95 * ridge["mae_3d_mm"]
