"""Learning the errors of a method from its readings of teeth that it never saw."""

import numpy as np
from scipy.stats import t as student

from apps.triage.science.training.dataset import Dataset
from apps.triage.science.uncertainty import Errors, Spread

LEAST_TOOTH_SPREAD = Spread(0.03, 0.078)
"""The share is the published spread of enamel sensitivity; a small calibration can show less by luck."""
LEAST_SCAN_SPREAD = Spread(0.02, 0.02)


def learn_errors(dataset: Dataset, signal_gy: np.ndarray) -> Errors:
    """`signal_gy` is the held-out reading of each scan, before the volume correction."""
    groups = dataset.valid_by_tooth()
    first = [rows[0] for rows in groups.values()]
    given, size = dataset.dose_gy[first], dataset.size[first]
    counts = np.array([len(rows) for rows in groups.values()])
    means = np.array([signal_gy[rows].mean() for rows in groups.values()])
    variances = np.array([signal_gy[rows].var() for rows in groups.values()]) * counts / np.maximum(counts - 1, 1)
    scan = _likely_spread(variances, means, 0.0, counts - 1.0, LEAST_SCAN_SPREAD)

    unknown_volume = np.array([dataset.volumes.correction(dataset.teeth[tooth].volume_mm3).share for tooth in groups])
    explained = (scan.constant_gy**2 + (scan.share * means) ** 2) / counts / size**2 + (unknown_volume * given) ** 2
    tooth = _likely_spread((means / size - given) ** 2, given, explained, np.ones(len(given)), LEAST_TOOTH_SPREAD)
    return Errors(scan, tooth, float(student.ppf(0.975, len(groups) - 2)))


def _likely_spread(
    squares: np.ndarray, dose_gy: np.ndarray, explained: np.ndarray | float, freedom: np.ndarray, least: Spread
) -> Spread:
    """The posterior's geometric mean. Unlike the maximum, it is not zero when few teeth bear on one of the parts."""
    constants = np.geomspace(least.constant_gy, 5, 120)[:, None]
    shares = np.geomspace(least.share, 1, 80)[None, :]
    variance = constants[..., None] ** 2 + (shares[..., None] * dose_gy) ** 2 + explained
    log_likelihood = -(np.log(variance) + squares / variance) @ freedom / 2
    posterior = np.exp(log_likelihood - log_likelihood.max())
    posterior /= posterior.sum()
    return Spread(*(float(np.exp((posterior * np.log(grid)).sum())) for grid in (constants, shares)))
