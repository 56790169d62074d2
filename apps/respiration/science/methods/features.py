"""What the adaptive network sees of each axis: free of offset and scale, and odd in the motion but for the last few."""

import numpy as np

LAGS_S = np.concatenate([[0, 1 / 90, 2 / 90], np.arange(1, 24) / 30, np.arange(8, 24) / 10, np.arange(12, 51) / 5])
EVEN_LAGS = np.flatnonzero(np.isclose(LAGS_S * 5, np.round(LAGS_S * 5)))
TENTHS = np.flatnonzero(np.isclose(LAGS_S * 10, np.round(LAGS_S * 10)))[:24]
SMALLEST_SCALE_MM = 1e-3
INTERVALS_AVERAGED = 8


def _filters() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Neighbouring positions are nearly equal; their differences are far easier to learn from."""
    lag = np.eye(len(LAGS_S))
    centred = lag[:, EVEN_LAGS] - lag[:, EVEN_LAGS].mean(axis=1, keepdims=True)
    speeds = np.diff(lag[:, :36]) / np.maximum(np.diff(LAGS_S[:36]), 1 / 30) * 0.6
    own = np.hstack([speeds, centred * 0.6])
    shared = np.hstack([np.diff(lag[:, TENTHS[:13]]) * 6, centred[:, :28:2] * 0.6])
    return own, shared, centred / np.sqrt(len(EVEN_LAGS)), np.diff(lag[:, TENTHS], 3) / np.sqrt(len(TENTHS))


OWN, SHARED, SPREAD, ROUGHNESS = _filters()
ODD_FEATURES = OWN.shape[1] + SHARED.shape[1]
FEATURES = ODD_FEATURES + 4
OUTLINE = slice(OWN.shape[1] - len(EVEN_LAGS) + 5, OWN.shape[1])
"""The features that hold the positions of a second ago and earlier."""
MIRROR = np.where(np.arange(FEATURES) < ODD_FEATURES, -1, 1).astype(np.float32)
"""Turns the features of a motion into those of its mirror image."""


def sample_interval(time_s: np.ndarray, rows: np.ndarray | int) -> np.ndarray:
    earlier = np.maximum(rows - INTERVALS_AVERAGED, 0)
    return np.minimum(np.maximum((time_s[rows] - time_s[earlier]) / np.maximum(rows - earlier, 1), 0.01), 0.2)


def describe(windows: np.ndarray, interval_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Features (..., axes, FEATURES) and scales (..., axes, 1) of windows (..., axes, lags).

    Beside its own motion, an axis sees its share of the main direction of motion, which is less noisy.
    """
    spread = windows @ SPREAD
    covariance = spread @ spread.swapaxes(-1, -2)
    # A spike in a still trace can fall between the even lags.
    least = np.square(windows).max(axis=-1) / 100 + SMALLEST_SCALE_MM**2
    variance = np.maximum(covariance.diagonal(0, -1, -2), least)[..., None]
    total = variance.sum(axis=-2, keepdims=True)
    scale = np.sqrt(variance + 1e-3 * total)
    main_direction = covariance @ covariance / (np.square(covariance).sum(axis=(-1, -2), keepdims=True) + 1e-18)
    own = windows / scale
    features = np.empty((*windows.shape[:-1], FEATURES), np.float32)
    features[..., : OWN.shape[1]] = own @ OWN
    features[..., OWN.shape[1] : ODD_FEATURES] = main_direction @ windows @ SHARED / scale
    features[..., -4] = np.log(np.square(own @ ROUGHNESS).sum(axis=-1) + 1e-5) / 3 + 1.5
    features[..., -3:-2] = 1 - variance / total
    features[..., -2] = np.log(interval_s * 15)[..., None]
    features[..., -1] = interval_s[..., None] * 10 - 1
    return features, scale
