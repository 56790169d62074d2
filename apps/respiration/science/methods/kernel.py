"""Random Fourier features of the last 1.6 s: ridge on them is a radial-kernel regression of fixed size."""

import numpy as np

from apps.respiration.science.methods.base import PAPER_SAMPLES, normalised

GAMMA = 0.12
WAVES = 56
KERNEL_FEATURES = 2 * WAVES + PAPER_SAMPLES // 2
FREQUENCIES = np.random.default_rng(0).normal(0, np.sqrt(2 * GAMMA), (PAPER_SAMPLES, WAVES))
LINEAR_WEIGHT = 0.3


def kernel_features(window: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """From a window at the papers' lags, for paths in units of `scale`. Its latest half also enters linearly."""
    recent, half_range = normalised(window)
    phases = (recent @ FREQUENCIES).astype(np.float32)
    linear = recent[:, PAPER_SAMPLES // 2 :] * (LINEAR_WEIGHT * WAVES**0.5)
    return np.concatenate([np.cos(phases), np.sin(phases), linear], axis=1) * (half_range / scale / (1.5 * WAVES**0.5))
