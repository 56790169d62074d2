"""The plain baseline: the peak-to-peak height of a tooth's averaged spectrum."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from apps.triage.science.training.dataset import Dataset
from apps.triage.science.training.template import Window


def peak_to_peak_signal(dataset: Dataset, window: Window, scale: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """For each valid scan, its tooth's reading on a straight line through the teeth of the other folds."""
    spectra = dataset.each(lambda block: block.cells(window.edges_mt, block.centre_mt))
    groups = list(dataset.valid_by_tooth().values())
    averages = np.array([(spectra[rows] / np.abs(scale[rows, None])).mean(axis=0) for rows in groups])
    heights = np.ptp(uniform_filter1d(averages, 3, axis=1)[:, window.tooth == 1], axis=1)
    heights /= heights.mean()
    first = [rows[0] for rows in groups]
    given, folds = (dataset.dose_gy * dataset.size)[first], fold[first]
    signal_gy = np.zeros(len(fold))
    for rows, height, own in zip(groups, heights, folds, strict=True):
        signal_gy[rows] = np.polyval(np.polyfit(heights[folds != own], given[folds != own], 1), height)
    return signal_gy
