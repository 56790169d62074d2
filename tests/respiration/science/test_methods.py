from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load, save

from apps.core.errors import InputError
from apps.respiration.science.evaluation import evaluate
from apps.respiration.science.fitting import fit
from apps.respiration.science.horizons import KNOTS_S, knot_weights
from apps.respiration.science.methods import deep, embedding
from apps.respiration.science.methods.perceptron import Perceptron, Trainer, random_layers
from apps.respiration.science.models import PRETRAINED, shipped_weights, weights_file
from apps.respiration.science.pretraining import openly_licensed, read_recordings
from apps.respiration.science.simulator import simulate
from apps.respiration.science.streaming import open_stream
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import METHOD_NAMES, Method

QUIETLY = {"seed": 0, "progress": lambda share, text: None}
TRACE = simulate(1, 50, 10, 3)
SPLIT = int(0.8 * len(TRACE))


@pytest.fixture(scope="module", autouse=True)
def brief_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(deep, "steps_for", lambda traces, least: least // 4)
        yield


@pytest.fixture(scope="module", params=list(Method))
def model(request, brief_training):
    return request.param, load(save(fit(request.param, [TRACE[:SPLIT]], None, **QUIETLY)))


def streamed(method, arrays, trace, horizon_s=0.3):
    stream = open_stream(method, arrays, horizon_s, trace.axes)
    samples = zip(trace.time_s, trace.position, trace.tracked, strict=True)
    forecasts = [stream.step(time_s, position if tracked else None) for time_s, position, tracked in samples]
    return np.array([[*forecast.position, forecast.radius_mm, forecast.reliable] for forecast in forecasts])


def test_every_method_has_a_name_and_the_default_comes_first():
    assert list(METHOD_NAMES) == list(Method)
    assert next(iter(Method)) is Method.DEFAULT


@settings(max_examples=4)
@given(cut=st.integers(60, 110), seed=st.integers(0, 1000), horizon_s=st.floats(0.05, 1), rate_hz=st.floats(5, 20))
def test_changing_later_samples_changes_no_earlier_forecast(model, cut, seed, horizon_s, rate_hz):
    method, arrays = model
    trace, rng = simulate(seed, 25, rate_hz, 3)[:120], np.random.default_rng(seed)
    later = np.arange(len(trace)) >= cut
    changed = Trace(
        trace.time_s + later * rng.uniform(0, 1),
        trace.position + later[:, None] * rng.normal(0, 20, trace.position.shape),
        ~later | (rng.random(len(trace)) < 0.9),
    )
    first, second = (evaluate(t, method, [horizon_s], 0, arrays, **QUIETLY)[0] for t in (trace, changed))
    for name in ("forecast", "radius_mm", "reliable"):
        np.testing.assert_array_equal(getattr(first, name)[:cut], getattr(second, name)[:cut])
    assert not np.array_equal(first.forecast[cut:], second.forecast[cut:])


def test_evaluation_equals_a_stream_on_a_fit_that_never_saw_the_test_part(model):
    method, arrays = model
    _, evaluation = evaluate(TRACE, method, [0.15, 0.33], 0.8, None, **QUIETLY)
    live = streamed(method, None if method == Method.DEFAULT else arrays, TRACE, 0.33)[SPLIT:]
    np.testing.assert_array_equal(np.c_[evaluation.forecast, evaluation.radius_mm, evaluation.reliable], live)
    if method == Method.NO_PREDICTION:
        assert evaluation.metrics["reduction"] == 0
    else:
        assert evaluation.metrics["reduction"] > 0.35


def test_a_model_serves_another_rate_and_offset(model):
    method, arrays = model
    trace = simulate(1, 50, 37, 3)[:200]
    moved = replace(trace, position=trace.position + 5000)
    np.testing.assert_allclose(streamed(*model, moved)[:, :3] - 5000, streamed(method, arrays, trace)[:, :3], atol=0.01)


def test_a_flat_trace_is_forecast_flat(model):
    flat = Trace(np.arange(100) / 5, np.full((100, 3), 812.5), np.ones(100, bool))
    np.testing.assert_allclose(streamed(*model, flat)[:, :3], 812.5, atol=0.05)


@pytest.mark.parametrize("method", [Method.DEFAULT, Method.EMBEDDING, Method.AUTOREGRESSION, Method.SVR, Method.CNN])
def test_fine_tuning_improves_on_its_base_and_leaves_it_alone(method):
    base = fit(method, [simulate(7, 30, 10, 3, irregularity=0)], None, **QUIETLY)
    stored = save(base)
    tuned = fit(method, [TRACE], base, **QUIETLY)
    before, after = (evaluate(TRACE[:250], method, [0.3], 0, a, **QUIETLY)[0].metrics for a in (base, tuned))
    assert after["mae_3d_mm"] < before["mae_3d_mm"]
    assert save(base) == stored


def test_models_that_cannot_serve_are_refused():
    arrays = fit(Method.AUTOREGRESSION, [TRACE], None, **QUIETLY)
    with pytest.raises(InputError, match="cannot serve 1-axis"):
        open_stream(Method.AUTOREGRESSION, arrays, 0.3, 1)
    with pytest.raises(InputError, match="does not belong"):
        open_stream(Method.SVR, arrays, 0.3, 3)
    with pytest.raises(InputError, match="needs a fitted model"):
        open_stream(Method.SVR, None, 0.3, 3)


@pytest.mark.parametrize(
    ("traces", "reason"),
    [([], "too little"), ([TRACE[:40]], "too little"), ([TRACE[::5]], "5 to 100"), ([TRACE[:1]], "more than one")],
)
def test_unusable_sessions_are_refused(traces, reason):
    with pytest.raises(InputError, match=reason):
        fit(Method.DEFAULT, traces, None, **QUIETLY)


def test_the_embedding_network_has_the_papers_size():
    assert 57_000 < sum(weights.numel() for weights in embedding.EmbeddingNetwork().parameters()) < 63_000


def test_the_shipped_weights_are_small_and_finite():
    assert sum(weights_file(method).stat().st_size for method in PRETRAINED) < 1e6
    assert all(np.isfinite(array).all() for method in PRETRAINED for array in shipped_weights(method).values())


def test_only_mit_and_cc_by_traces_enter_pretraining(shared_data):
    sources = {recording.source for recording in openly_licensed(read_recordings(shared_data / "respiration"))}
    assert sources == {"extmarker", "liver_short", "lung_hexamotion", "rpm"}


def test_the_perceptrons_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    network = Perceptron(random_layers(5, (4, 3), 2, rng))
    network.weights += rng.normal(0, 0.1, len(network.weights))
    inputs, targets = rng.normal(size=(6, 5)), rng.choice([-9.0, 9.0], (6, 2))
    gradient = Trainer(network).gradient(inputs, targets, np.ones(2))
    start, numeric = network.weights.copy(), []
    for nudge in np.eye(len(start)) * 1e-3:
        losses = []
        for weights in (start + nudge, start - nudge):
            network.weights[:] = weights
            losses.append(np.abs(network.predict(inputs) - targets).sum())
        numeric.append((losses[0] - losses[1]) / 2e-3)
    np.testing.assert_allclose(gradient, numeric, atol=2e-3)


@pytest.mark.parametrize("horizon_s", [0.05, 0.073, 0.3, 0.333, 0.97, 1.0])
def test_any_horizon_is_read_off_the_path(horizon_s):
    assert np.sin(1.6 * KNOTS_S) @ knot_weights(horizon_s) == pytest.approx(np.sin(1.6 * horizon_s), abs=1e-4)
