import json

import numpy as np
import pytest

from apps.respiration.science.summary import summarise
from apps.respiration.science.trace import Trace

TIME = np.arange(3000) / 25
BREATH = 10 * np.cos(np.pi * TIME / 4) ** 4


def figures(position, tracked=None):
    tracked = np.ones(len(position), bool) if tracked is None else tracked
    summary = summarise(Trace(TIME[: len(position)], position.reshape(len(position), -1), tracked))
    return json.loads(json.dumps(summary, allow_nan=False))


@pytest.mark.parametrize("direction", [[1], [-1], [0.6, -0.8, 0]])
def test_regular_breathing_with_noise_and_drift(direction):
    summary = figures(np.outer(BREATH + TIME / 30 + np.random.default_rng(0).normal(0, 0.1, len(TIME)), direction))
    assert summary["breaths"] in (28, 29)
    assert summary["period_s"] == pytest.approx(4, abs=0.05)
    assert summary["amplitude_mm"] == pytest.approx(10, abs=0.3)
    assert summary["drift_mm_per_min"] == pytest.approx(-2 if direction == [-1] else 2, abs=0.05)
    assert summary["irregularity"] < 0.02


def test_uneven_breaths_are_irregular():
    assert figures(np.sin(1.5 * TIME + 2 * np.sin(TIME / 4)) * (5 + 2 * np.sin(TIME / 3)))["irregularity"] > 0.2


def test_lost_samples_are_no_measurements():
    tracked = (TIME < 41) | (TIME >= 53)
    summary = figures(np.where(tracked, BREATH, 99), tracked)
    assert (summary["lost_share"], summary["longest_gap_s"]) == pytest.approx((0.1, 12.04))
    assert summary["irregularity"] < 0.01


@pytest.mark.parametrize(("samples", "tracked"), [(1, True), (2, True), (3000, True), (3000, False)])
def test_no_breathing_gives_no_figures(samples, tracked):
    summary = figures(np.ones(samples), np.full(samples, tracked))
    assert (summary["breaths"], summary["period_s"], summary["amplitude_mm"]) == (0, None, None)
