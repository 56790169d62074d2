import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

from apps.core.errors import InputError
from apps.respiration.science import reliability
from apps.respiration.science.history import KEPT_SAMPLES, History
from apps.respiration.science.simulator import simulate
from apps.respiration.science.streaming import open_stream
from apps.respiration.science.vocabulary import Method


def default_stream(axes=1):
    return open_stream(Method.DEFAULT, None, 0.3, axes)


def forecasts_of(trace, start_s=0.0):
    stream = default_stream(trace.axes)
    return [stream.step(start_s + t, position) for t, position in zip(trace.time_s, trace.position, strict=True)]


def reliable_share(trace, forecasts, start_s, end_s):
    return np.mean([f.reliable for t, f in zip(trace.time_s, forecasts, strict=True) if start_s <= t < end_s])


def test_the_default_runs_without_torch_or_sklearn():
    program = (
        "import sys; from apps.respiration.science.streaming import open_stream;"
        "open_stream('adaptive', None, 0.3, 1).step(0, [1.0]);"
        "print({'torch', 'sklearn', 'scipy', 'django'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_the_first_sample_is_answered():
    forecast = default_stream(3).step(12.0, np.array([1.0, 2.0, 3.0]))
    assert (forecast.target_s, forecast.reliable, forecast.reason) == (12.3, False, reliability.WARMING_UP)
    np.testing.assert_allclose(forecast.position, [1, 2, 3], atol=1e-6)


def test_lost_track_widens_the_radius_and_the_stream_recovers():
    trace, stream = simulate(2, 30, 10, 1), default_stream()
    lost = (trace.time_s < 0.5) | ((trace.time_s >= 20) & (trace.time_s < 23))
    forecasts = [
        stream.step(t, None if gone else p) for t, p, gone in zip(trace.time_s, trace.position, lost, strict=True)
    ]
    assert [forecast.reason == reliability.LOST_TRACK for forecast in forecasts] == lost.tolist()
    assert np.isfinite([[*forecast.position, forecast.radius_mm] for forecast in forecasts]).all()
    assert forecasts[225].radius_mm > 3 * forecasts[199].radius_mm
    assert forecasts[231].reason == reliability.AFTER_GAP
    assert forecasts[-1].reliable


@pytest.mark.parametrize(("seed", "rate_hz", "axes"), [(0, 30, 1), (1, 10, 3), (2, 25, 1)])
def test_coughs_and_talking_are_flagged_and_ordinary_breathing_is_not(seed, rate_hz, axes):
    trace = simulate(seed, 90, rate_hz, axes, coughs_s=[50], talking_s=[(70, 90)])
    forecasts = forecasts_of(trace)
    assert reliable_share(trace, forecasts, 10, 50) > 0.95
    assert reliable_share(trace, forecasts, 50.4, 51.5) < 0.1
    assert reliable_share(trace, forecasts, 57, 69) > 0.9
    assert reliable_share(trace, forecasts, 71, 90) < 0.3


def test_the_clocks_origin_does_not_matter():
    trace = simulate(3, 30, 30, 1)
    from_zero, from_epoch = ([f.position for f in forecasts_of(trace, start_s)] for start_s in (0, 1.8e9))
    np.testing.assert_allclose(from_epoch, from_zero, atol=1e-3)


@pytest.mark.parametrize(("time_s", "position"), [(1, [0]), (np.nan, [0]), (2, [np.nan]), (2, [1e300]), (2, [1, 2, 3])])
def test_a_bad_sample_is_refused_and_leaves_the_stream_usable(time_s, position):
    stream = default_stream()
    stream.step(1, np.array([4.0]))
    with pytest.raises(InputError):
        stream.step(time_s, np.array(position))
    assert stream.step(1.1, np.array([4.0])).position == pytest.approx([4])


@pytest.mark.parametrize("horizon_s", [0.049, 1.001, np.nan])
def test_a_horizon_out_of_range_is_refused(horizon_s):
    with pytest.raises(InputError, match="horizon"):
        open_stream(Method.DEFAULT, None, horizon_s, 1)


def test_a_step_takes_under_a_millisecond():
    trace, stream, spent = simulate(4, 40, 30, 3), default_stream(3), []
    for time_s, position in zip(trace.time_s, trace.position, strict=True):
        start = time.thread_time()
        stream.step(time_s, position)
        spent.append(time.thread_time() - start)
    assert np.percentile(spent, 99) < 1e-3


def test_memory_does_not_grow():
    trace, stream, used = simulate(5, 60, 30, 1), default_stream(), []
    tracemalloc.start()
    for row, (time_s, position) in enumerate(zip(trace.time_s, trace.position, strict=True)):
        stream.step(time_s, position)
        if row % 300 == 299:
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[1] < 150_000


def test_a_full_history_drops_only_its_oldest_samples():
    history = History(1)
    for row in range(2 * KEPT_SAMPLES + 5):
        history.append(row / 100, np.array([row / 50]))
    assert len(history) == KEPT_SAMPLES + 5
    np.testing.assert_allclose(history.window(np.array([0.005, 20])), [[-0.01, -40]])
