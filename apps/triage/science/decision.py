"""From a person's visits to a triage decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.triage.science.pooling import MIN_SCANS, Pooled, pool
from apps.triage.science.visit import VisitEstimate, joint_readings
from apps.triage.science.vocabulary import Decision

ABSENT_NATIVE = 0.35
WEAK_NATIVE = 0.8
HALF_SEATED_SHARE = 0.42
"""What a half-seated tooth of low sensitivity reads of its dose."""
SCANS_OF_A_SITTING = 3

NO_SCANS = "no valid scans: seat the tooth and measure again"
READS_HIGH = "the few valid scans read above the threshold: measure this person first"
STRADDLES = "the interval includes the threshold"
HIGH_VISIT = "one visit reads above the threshold: measure again"
RESEAT = "the tooth's own signal is weak: reseat it and measure again"
PHYSICAL_DOSE = "the dose is from the physical fit, because the network cannot read beyond its range"
PHYSICAL_OBJECTS = "the physical fit does not support a clearance"
PHYSICAL_READS_HIGH = "the physical fit reads above the threshold"


@dataclass(frozen=True, slots=True)
class Assessment:
    decision: Decision
    dose_gy: float | None
    low_gy: float | None
    high_gy: float | None
    reasons: list[str]
    scans_valid: int
    above_range: bool = False


def assess(visits: Sequence[VisitEstimate], threshold_gy: float, doubts: Sequence[str] = ()) -> Assessment:
    """Any doubt, given or found, withholds `below_threshold`."""
    scans = sum(visit.scans for visit in visits)
    doubts = [*doubts, *(doubt for visit in visits for doubt in visit.doubts)]
    if not scans:
        return Assessment(Decision.NOT_MEASURED, None, None, None, _distinct([NO_SCANS, *doubts]), 0)

    result = pool(joint_readings(visits))
    guarded = any(visit.physical is not visit.readings for visit in visits)
    physical = _physical(visits) if guarded else result
    if scans < MIN_SCANS:
        urgent = [READS_HIGH] if max(result.dose_gy, physical.dose_gy if physical else 0) >= threshold_gy else []
        too_few = f"only {scans} of the {MIN_SCANS} valid scans needed: measure again"
        return Assessment(Decision.NOT_MEASURED, None, None, None, _distinct([*urgent, too_few, *doubts]), scans)

    notes = [note for visit in visits for note in visit.notes]
    max_dose_gy = min(visit.max_dose_gy for visit in visits)
    if guarded and physical and physical.dose_gy > max(max_dose_gy, result.dose_gy):
        result = physical
        notes.insert(0, PHYSICAL_DOSE)
    doubts += result.doubts + (physical.doubts if physical else ())

    above_range = result.dose_gy > max_dose_gy
    if above_range:
        doubts.insert(0, f"above the calibrated range of {max_dose_gy:g} Gy: the dose is extrapolated")
    if above_range or result.dose_gy >= threshold_gy:
        decision = Decision.ABOVE
    else:
        doubts = _objections(visits, result, physical, threshold_gy, max_dose_gy) + doubts
        decision = Decision.BORDERLINE if doubts else Decision.BELOW
    reasons = _distinct(doubts + notes)
    return Assessment(decision, result.dose_gy, result.low_gy, result.high_gy, reasons, scans, above_range)


def _objections(
    visits: Sequence[VisitEstimate], result: Pooled, physical: Pooled | None, threshold_gy: float, max_dose_gy: float
) -> list[str]:
    """Why an estimate under the threshold is still no clearance."""
    if physical and physical.dose_gy >= threshold_gy:
        return [PHYSICAL_READS_HIGH]
    if not result.high_gy < threshold_gy:
        return [STRADDLES, RESEAT] if physical and _native(visits) < WEAK_NATIVE else [STRADDLES]
    if result.high_gy > max_dose_gy:
        return [f"the interval passes the calibrated range of {max_dose_gy:g} Gy"]
    if physical is None or physical.scans < MIN_SCANS or physical.high_gy >= threshold_gy:
        return [PHYSICAL_OBJECTS]
    sittings = [visit.physical.doses_gy for visit in visits if len(visit.physical.doses_gy) >= SCANS_OF_A_SITTING]
    if any(doses.mean() >= threshold_gy for doses in sittings):
        return [HIGH_VISIT]
    return [RESEAT] if _seating_may_hide(_native(visits), physical, threshold_gy) else []


def _seating_may_hide(native: float, physical: Pooled, threshold_gy: float) -> bool:
    """A half-seated tooth loses native and radiation signal alike, but a strong native line can mask the loss."""
    if native < ABSENT_NATIVE:
        return True
    return native < WEAK_NATIVE and max(physical.high_gy / native, physical.dose_gy / HALF_SEATED_SHARE) >= threshold_gy


def _physical(visits: Sequence[VisitEstimate]) -> Pooled | None:
    readings = [visit.physical for visit in visits if len(visit.physical.doses_gy)]
    return pool(readings) if readings else None


def _native(visits: Sequence[VisitEstimate]) -> float:
    counts = [len(visit.physical.doses_gy) for visit in visits]
    return sum(visit.native * count for visit, count in zip(visits, counts, strict=True)) / max(sum(counts), 1)


def _distinct(reasons: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(reasons))
