"""How close a pseudo-CT is to the CT, inside a mask. A figure that cannot be measured is None."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from apps.core.errors import InputError

AIR_BELOW_HU = -200
BONE_ABOVE_HU = 250
LOWEST_HU, HIGHEST_HU = -1024, 3000
BIN_WIDTH_HU = 20
SSIM_WINDOW = 7
FIGURES = (
    "mae_hu",
    "mae_air_hu",
    "mae_soft_hu",
    "mae_bone_hu",
    "mean_error_hu",
    "correlation",
    "psnr_db",
    "ssim",
    "bone_dice",
)


def score(predicted_hu: np.ndarray, true_hu: np.ndarray, mask: np.ndarray) -> dict[str, Any]:
    inside = np.asarray(mask) > 0
    if not inside.any():
        raise InputError("The mask is empty, so there is nothing to score.")
    predicted, true = predicted_hu[inside].astype(np.float64), true_hu[inside].astype(np.float64)
    error = predicted - true
    absolute = np.abs(error)
    air, bone, predicted_bone = true < AIR_BELOW_HU, true > BONE_ABOVE_HU, predicted > BONE_ABOVE_HU
    bone_voxels = bone.sum() + predicted_bone.sum()
    squared_error = np.mean((_unit_range(predicted) - _unit_range(true)) ** 2)
    return {
        "mae_hu": _mean(absolute),
        "mae_air_hu": _mean(absolute[air]),
        "mae_soft_hu": _mean(absolute[~air & ~bone]),
        "mae_bone_hu": _mean(absolute[bone]),
        "mean_error_hu": _mean(error),
        "correlation": float(np.corrcoef(predicted, true)[0, 1]) if np.ptp(predicted) and np.ptp(true) else None,
        "psnr_db": float(-10 * np.log10(squared_error)) if squared_error else None,
        "ssim": _structural_similarity(predicted_hu, true_hu, inside),
        "bone_dice": float(2 * (bone & predicted_bone).sum() / bone_voxels) if bone_voxels else None,
        "bins": _error_by_bin(absolute, true),
    }


def pool(scores: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The mean of each figure over the scores that have it."""
    by_centre = defaultdict(list)
    for bins in (one["bins"] for one in scores):
        for centre, error in zip(bins["centre_hu"], bins["mae_hu"], strict=True):
            by_centre[centre].append(error)
    centres = sorted(by_centre)
    figures = {name: _mean_of_measured(one[name] for one in scores) for name in FIGURES}
    return {**figures, "bins": {"centre_hu": centres, "mae_hu": [_mean_of_measured(by_centre[c]) for c in centres]}}


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if values.size else None


def _mean_of_measured(values: Iterable[float | None]) -> float | None:
    return _mean(np.array([value for value in values if value is not None]))


def _unit_range(hu: np.ndarray) -> np.ndarray:
    return (np.clip(hu, LOWEST_HU, HIGHEST_HU) - LOWEST_HU) / (HIGHEST_HU - LOWEST_HU)


def _error_by_bin(absolute_error: np.ndarray, true_hu: np.ndarray) -> dict[str, list[float]]:
    first = LOWEST_HU // BIN_WIDTH_HU
    bins = np.floor(np.clip(true_hu, LOWEST_HU, HIGHEST_HU) / BIN_WIDTH_HU).astype(int) - first
    counts, sums = np.bincount(bins), np.bincount(bins, absolute_error)
    used = np.flatnonzero(counts)
    return {"centre_hu": ((used + first + 0.5) * BIN_WIDTH_HU).tolist(), "mae_hu": (sums[used] / counts[used]).tolist()}


def _structural_similarity(predicted_hu: np.ndarray, true_hu: np.ndarray, inside: np.ndarray) -> float:
    (tight,) = ndimage.find_objects(inside.astype(np.uint8))
    box = tuple(slice(max(side.start - SSIM_WINDOW, 0), side.stop + SSIM_WINDOW) for side in tight)
    first, second = (_unit_range(hu[box].astype(np.float32)) for hu in (predicted_hu, true_hu))
    window = [SSIM_WINDOW if size > 1 else 1 for size in inside.shape]
    mean_1, mean_2, squares, product = (
        ndimage.uniform_filter(image, window)[inside[box]]
        for image in (first, second, first**2 + second**2, first * second)
    )
    samples = int(np.prod(window))
    unbiased = samples / max(samples - 1, 1)
    variances, covariance = unbiased * (squares - mean_1**2 - mean_2**2), unbiased * (product - mean_1 * mean_2)
    luminance = (2 * mean_1 * mean_2 + 0.01**2) / (mean_1**2 + mean_2**2 + 0.01**2)
    return float(np.mean(luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2), dtype=np.float64))
