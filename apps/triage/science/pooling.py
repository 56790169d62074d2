"""One dose from many scans and visits, unless they cannot all be of one tooth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from apps.triage.science.uncertainty import Errors, Spread
from apps.triage.science.visit import Readings

MIN_SCANS = 5
DISAGREEMENT_DEVIATIONS = 4.0
STRAY_DEVIATIONS = 5.0
RESEATING = Spread(0.1, 0.07)
"""How one tooth's reading moves between sittings. Assumed: a calibration seats each tooth once."""
VISITS_DISAGREE = "visits disagree: check that the tag belongs to one person"
SCANS_DISAGREE = "scans fall into two groups: check the tag and the seating, and measure again"


@dataclass(frozen=True, slots=True)
class Pooled:
    dose_gy: float
    low_gy: float
    high_gy: float
    scans: int
    doubts: tuple[str, ...] = ()


def pool(visits: Sequence[Readings]) -> Pooled:
    """Each visit has at least one scan. Where they disagree, the dose is that of the higher group."""
    errors = _shared_errors(visits)
    doses = np.concatenate([visit.doses_gy for visit in visits]).tolist()
    whole = _estimate(doses, errors)
    if groups := _disagreeing_visits(visits):
        doubt = VISITS_DISAGREE
    elif groups := _two_groups(doses, errors.scan):
        doubt = SCANS_DISAGREE
    else:
        return whole
    lower, higher = (_estimate(group, errors) for group in groups)
    # A stray scan or two widen the interval, but do not stand for a person.
    chosen = higher if higher.scans >= MIN_SCANS else whole
    low_gy = min(lower.low_gy, chosen.low_gy) if lower.scans >= MIN_SCANS else chosen.low_gy
    return Pooled(chosen.dose_gy, low_gy, max(higher.high_gy, whole.high_gy), whole.scans, (doubt,))


def _estimate(doses: list[float], errors: Errors) -> Pooled:
    dose = max(sum(doses) / len(doses), 0.0)
    return Pooled(dose, *errors.of_mean(len(doses)).interval(dose, errors.quantile), len(doses))


def _shared_errors(visits: Sequence[Readings]) -> Errors:
    """Averaged over scans and never reduced: it is the same tooth at every visit."""
    if len(visits) == 1:
        return visits[0].errors
    squares = [
        (e.scan.constant_gy, e.scan.share, e.tooth.constant_gy, e.tooth.share, e.quantile)
        for e in (visit.errors for visit in visits)
    ]
    mean = np.sqrt(np.average(np.square(squares), axis=0, weights=[len(visit.doses_gy) for visit in visits])).tolist()
    return Errors(Spread(*mean[:2]), Spread(*mean[2:4]), mean[4])


def _disagreeing_visits(visits: Sequence[Readings]) -> tuple[list[float], list[float]] | None:
    """The scans on either side of the clearest gap between visits. Lone scans are left to `_two_groups`."""
    sittings = [(visit.doses_gy.tolist(), visit.errors.scan) for visit in visits]
    if len(sittings) < 2 or all(len(doses) == 1 for doses, _ in sittings):
        return None
    means = np.array([sum(doses) / len(doses) for doses, _ in sittings])
    variances = np.array(
        [
            scan.variance(mean) / len(doses) + RESEATING.variance(mean)
            for (doses, scan), mean in zip(sittings, means.tolist(), strict=True)
        ]
    )
    gaps = np.subtract.outer(means, means) / np.sqrt(np.add.outer(variances, variances))
    high, low = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[high, low] < DISAGREEMENT_DEVIATIONS:
        return None
    groups: tuple[list[float], list[float]] = [], []
    for (doses, _), mean in zip(sittings, means, strict=True):
        groups[bool(mean > (means[high] + means[low]) / 2)].extend(doses)
    return groups


def _two_groups(doses: list[float], scan: Spread) -> tuple[list[float], list[float]] | None:
    """The best split in two, if the scans scatter more than noise allows or one stands far above the rest."""
    count, total = len(doses), sum(doses)
    if count < 2:
        return None
    mean = total / count
    scatter = sum([(dose - mean) ** 2 for dose in doses]) / (count - 1) / scan.variance(mean)
    # The cube root of a reduced chi-square is nearly normal (Wilson and Hilferty).
    variance = 2 / (9 * (count - 1))
    scattered = scatter ** (1 / 3) > 1 - variance + DISAGREEMENT_DEVIATIONS * math.sqrt(variance)
    if not scattered and (max(doses) - mean) ** 2 < STRAY_DEVIATIONS**2 * scan.variance(mean):
        return None
    ordered = sorted(doses)
    sums = list(accumulate(ordered))
    cut = max(range(1, count), key=lambda size: (sums[size - 1] - size * mean) ** 2 / (size * (count - size)))
    return ordered[:cut], ordered[cut:]
