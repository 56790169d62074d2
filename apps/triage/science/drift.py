"""Whether a reference tooth still reads what it should."""

import math
from dataclasses import dataclass

from apps.core.errors import InputError
from apps.triage.science.pooling import MIN_SCANS
from apps.triage.science.visit import Readings

LEAST_REFERENCE_GY = 1.0
NOISE_DEVIATIONS = 2.0


@dataclass(frozen=True, slots=True)
class Verdict:
    dose_gy: float
    expected_gy: float
    drift: float
    in_control: bool


def judge(readings: Readings, expected_gy: float | None, limit: float) -> Verdict:
    """Without an expected dose, this reading becomes it. Scans whose noise alone could pass the limit are refused,
    unless they lie beyond it by more than that noise."""
    scans = len(readings.doses_gy)
    if scans < MIN_SCANS:
        raise InputError(f"Only {scans} of the {MIN_SCANS} valid scans needed. Reseat the tooth and measure again.")
    dose_gy = float(readings.doses_gy.mean())
    if expected_gy is None and dose_gy < LEAST_REFERENCE_GY:
        raise InputError(f"A reference tooth must read {LEAST_REFERENCE_GY:g} Gy or more, not {dose_gy:.2f}.")
    expected_gy = expected_gy or dose_gy
    verdict = compare(dose_gy, expected_gy, limit)
    noise = NOISE_DEVIATIONS * math.sqrt(readings.errors.scan.variance(expected_gy) / scans) / expected_gy
    if noise > limit and abs(verdict.drift) <= limit + noise:
        raise InputError(
            f"These scans are uncertain by {noise:.0%}, too much to judge a limit of {limit:.0%}. "
            "Take more scans, or use a tooth of higher dose."
        )
    return verdict


def compare(dose_gy: float, expected_gy: float, limit: float) -> Verdict:
    drift = dose_gy / expected_gy - 1
    return Verdict(dose_gy, expected_gy, drift, abs(drift) <= limit)
