"""What the operator should do next, while the person is still in the chair."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from apps.triage.science.decision import HIGH_VISIT, NO_SCANS, RESEAT, STRADDLES
from apps.triage.science.dosimeter import CLIPPED_HIGH, RARELY_SEATED, REJECTED_HIGH
from apps.triage.science.pooling import MIN_SCANS, SCANS_DISAGREE
from apps.triage.science.vocabulary import Decision

MOST_USEFUL_SCANS = 40
"""Past this many valid scans the spread between teeth is all that is left, and others are waiting."""
LASTING_MARGIN = 0.3
"""The share of a dose by which its upper limit exceeds it, however many scans are taken."""
_SEATING_REASONS = (RESEAT, RARELY_SEATED, SCANS_DISAGREE, REJECTED_HIGH, HIGH_VISIT)


@dataclass(frozen=True, slots=True)
class Advice:
    kind: Literal["enough", "more", "reseat"]
    scans_wanted: int
    text: str


def advice(
    decision: str,
    reasons: Sequence[str],
    scans_valid: int,
    scans_total: int,
    dose_gy: float | None,
    dose_high_gy: float | None,
    threshold_gy: float,
) -> Advice:
    said = "\n".join(reasons)
    if decision in (Decision.ABOVE, Decision.BELOW):
        return Advice("enough", 0, "Enough")
    if CLIPPED_HIGH in said:
        return _more(MIN_SCANS, ", at a lower gain")
    mostly_failed = scans_total >= MIN_SCANS and (NO_SCANS in said or 0 < scans_valid < scans_total / 2)
    if any(reason in said for reason in _SEATING_REASONS) or (mostly_failed and scans_valid < MIN_SCANS):
        if scans_valid >= MOST_USEFUL_SCANS:
            return _refer()
        return Advice("reseat", MIN_SCANS, f"Reseat the tooth, then take {MIN_SCANS} more scans")
    if scans_total and not scans_valid and NO_SCANS not in said:
        return _more(MIN_SCANS, ", once the reason why these got no dose is put right")
    if scans_valid < MIN_SCANS:
        return _more(MIN_SCANS - scans_valid)
    if STRADDLES in said and dose_gy is not None and dose_high_gy is not None:
        needed = scans_valid * _growth_to_clear(dose_gy, dose_high_gy, threshold_gy)
        if scans_valid < MOST_USEFUL_SCANS and needed <= MOST_USEFUL_SCANS:
            return _more(max(math.ceil((needed - scans_valid) * scans_total / scans_valid), 1))
    if "measure again" in said and scans_valid < MOST_USEFUL_SCANS:
        return _more(MIN_SCANS)
    return _refer()


def _growth_to_clear(dose_gy: float, high_gy: float, threshold_gy: float) -> float:
    """By what factor the scans must grow for the upper limit to fall under the threshold, if the dose holds."""
    lasting = (LASTING_MARGIN * dose_gy) ** 2
    room = max(threshold_gy - dose_gy, 0) ** 2 - lasting
    return ((high_gy - dose_gy) ** 2 - lasting) / room if room > 0 else math.inf


def _more(scans: int, condition: str = "") -> Advice:
    return Advice("more", scans, f"{scans} more scan{'s' * (scans > 1)}{condition}")


def _refer() -> Advice:
    return Advice("enough", 0, "Enough: more scans would not settle it, so refer this person to a clinician")
