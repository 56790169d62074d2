"""The figures on which a physicist approves a calibration."""

import math
from typing import Any

import numpy as np

from apps.triage.science.acquisition import Acquisition
from apps.triage.science.training.dataset import Dataset
from apps.triage.science.uncertainty import Errors
from apps.triage.science.vocabulary import LABELS

ONE_SIDED_95 = 1.645
RELATIVE_ERROR_FROM_GY = 1.0


def dose_figures(dataset: Dataset, signal_gy: np.ndarray) -> dict[str, Any]:
    groups = dataset.valid_by_tooth()
    given = np.array([dataset.dose_gy[rows[0]] for rows in groups.values()])
    predicted = np.array([signal_gy[rows].mean() / dataset.size[rows[0]] for rows in groups.values()])
    exposed = given >= RELATIVE_ERROR_FROM_GY
    return {
        "teeth": [dataset.teeth[tooth].name for tooth in groups],
        "given_gy": given.tolist(),
        "predicted_gy": predicted.tolist(),
        "standard_error_gy": float(np.sqrt(np.mean((predicted - given) ** 2))),
        "mean_relative_error": float(np.abs(predicted[exposed] / given[exposed] - 1).mean()) if exposed.any() else None,
    }


def method_figures(dataset: Dataset, labels: np.ndarray, signal_gy: np.ndarray, errors: Errors) -> dict[str, Any]:
    confusion = np.zeros((len(LABELS), len(LABELS)), int)
    np.add.at(confusion, (dataset.label, labels), 1)
    scans = int(np.median([len(rows) for rows in dataset.valid_by_tooth().values()]))
    spread = errors.of_mean(scans)
    return {
        "confusion": confusion.tolist(),
        "screening_accuracy": float(np.trace(confusion) / confusion.sum()),
        **dose_figures(dataset, signal_gy),
        # The dose that 95% of the time reads over what 95% of unexposed teeth stay under.
        "detection_limit_gy": spread.interval(ONE_SIDED_95 * spread.constant_gy, ONE_SIDED_95)[1],
        "scans_per_tooth": scans,
        "scan_noise_gy": errors.scan.constant_gy,
        "tooth_spread": errors.tooth.share,
    }


def settings_figures(acquisition: Acquisition) -> dict[str, float | None]:
    names = "frequency_ghz", "sweep_mt", "points", "modulation_mt", "power_mw"
    values = {name: getattr(acquisition, name) for name in names}
    return {name: None if math.isnan(value) else round(value, 6) for name, value in values.items()}
