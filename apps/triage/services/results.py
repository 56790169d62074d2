"""Keeps casualties' results up to date: each change is recorded, and reopens what was decided on the old one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from django.dispatch import Signal
from django.utils import timezone

from apps.core.bulk import copy_into, fetch_binary, insert_whole, reserve_ids, update_from
from apps.core.locks import Lock
from apps.triage.models import (
    FINDING_FIELDS,
    Calibration,
    Casualty,
    Event,
    Incident,
    ReferenceCheck,
    Result,
    Review,
    Scan,
)
from apps.triage.models.casualties import CHANGING_FIELDS, DECISIONS, URGENCY
from apps.triage.science.vocabulary import Decision
from apps.triage.services.findings import Measured, Setting, finding_of

BEGINNING, END = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
RESULT_COLUMNS = ["casualty", "cause", "tooth_volume_mm3", "created_at", *FINDING_FIELDS]
RECALLED = "The clearance was withdrawn, so this person is to be recalled."

decisions_changed = Signal()
"""Sent in the transaction, with `incident_id` and the `casualties` whose decision is new."""


def lock(incident_id: int, **which: Any) -> list[Casualty]:
    """Reads casualties to change them. One transaction at a time writes to an incident, so none can deadlock."""
    Lock.INCIDENT.hold_in_transaction(incident_id)
    casualties = list(Casualty.objects.filter(incident=incident_id, **which))
    for casualty in casualties:
        casualty.as_read = casualty.snapshot()
    return casualties


def newcomers(incident_id: int, tags: Collection[str]) -> list[Casualty]:
    """Casualties that have ids but no rows yet. `reassess` writes each once, with its first result."""
    ids, now = reserve_ids(Casualty, len(tags)), timezone.now()
    return [
        Casualty(pk=pk, incident_id=incident_id, tag=tag, created_at=now) for pk, tag in zip(ids, tags, strict=True)
    ]


def stored_scans(casualties: Iterable[Casualty]) -> dict[int, list[Measured]]:
    scans: dict[int, list[Measured]] = {casualty.pk: [] for casualty in casualties}
    query = f"SELECT {', '.join(Measured._fields)} FROM {Scan._meta.db_table} WHERE casualty_id = ANY(%s)"
    for row in fetch_binary(query, [list(scans)]) if scans else ():
        scans[row[0]].append(Measured(*row))
    return scans


def reassess(casualties: Sequence[Casualty], cause: str, scans: Mapping[int, list[Measured]] | None = None) -> int:
    """Brings locked casualties of one incident up to date, and returns how many have a new result.

    It saves their `CHANGING_FIELDS`. Save any other change first.
    """
    if not casualties:
        return 0
    incident_id, now = casualties[0].incident_id, timezone.now()
    scans = stored_scans(casualties) if scans is None else scans
    setting = _setting({scan.calibration_id for own in scans.values() for scan in own})
    threshold_gy = Incident.objects.values_list("threshold_gy", flat=True).get(pk=incident_id)

    results, newly_decided, events = [], [], []
    for casualty in casualties:
        override, recalled_at = casualty.override, casualty.recalled_at
        finding = _overridden(casualty, finding_of(casualty, scans[casualty.pk], setting, threshold_gy))
        if any(getattr(casualty, name) != value for name, value in finding.items()):
            if finding["decision"] != casualty.decision:
                newly_decided.append(casualty)
            _reopen(casualty, finding, now)
            vars(casualty).update(finding)
            inputs = casualty.pk, cause[:100], casualty.tooth_volume_mm3, now
            results.append((*inputs, *(finding[name] for name in FINDING_FIELDS)))
        if casualty.override != override:
            events.append((casualty.pk, f"The override “{dict(DECISIONS)[override]}” lapsed. Cause: {cause}.", now))
        if casualty.recalled_at != recalled_at:
            events.append((casualty.pk, f"{RECALLED} Cause: {cause}.", now))
    copy_into(Result, RESULT_COLUMNS, results)
    if events:
        copy_into(Event, ["casualty", "text", "created_at"], events)
    changed = [casualty for casualty in casualties if casualty.snapshot() != casualty.as_read]
    for casualty in changed:
        casualty.updated_at = now
    update_from([casualty for casualty in changed if not casualty._state.adding], [*CHANGING_FIELDS, "updated_at"])
    insert_whole([casualty for casualty in changed if casualty._state.adding])
    if newly_decided:
        decisions_changed.send(Casualty, incident_id=incident_id, casualties=newly_decided)
    return len(results)


def _overridden(casualty: Casualty, finding: dict[str, Any]) -> dict[str, Any]:
    """An override lapses when new evidence, which the clinician has not seen, gives a more urgent decision."""
    computed = finding["computed_decision"]
    is_new = (computed, finding["dose_gy"]) != (casualty.computed_decision, casualty.dose_gy)
    if casualty.override == Decision.BELOW:
        is_new |= finding["threshold_gy"] != casualty.threshold_gy or not set(finding["reasons"]) <= set(
            casualty.reasons
        )
    if casualty.override and is_new and URGENCY[computed] < URGENCY[casualty.override]:
        casualty.override = casualty.override_reason = ""
    if not casualty.override:
        return finding | {"decision": computed}
    reasons = [f"overridden by a clinician: {casualty.override_reason}", *finding["reasons"]]
    return finding | {"decision": casualty.override, "reasons": reasons}


def _reopen(casualty: Casualty, finding: dict[str, Any], now: datetime) -> None:
    if casualty.review == Review.SIGNED:
        casualty.review = Review.RETURNED
    if finding["decision"] == Decision.BELOW:
        return
    if casualty.decision == Decision.BELOW and casualty.recalled_at is None:
        casualty.recalled_at = now


def _setting(calibration_ids: set[int | None]) -> Setting:
    calibrations = Calibration.objects.defer("metrics", "proposed_labels").in_bulk(calibration_ids - {None})
    return Setting(calibrations, drift_periods({each.instrument_id for each in calibrations.values()}))


def drift_periods(instrument_ids: Iterable[int]) -> dict[int, list[tuple[datetime, datetime]]]:
    """A failed check casts doubt back to the check before it, and on until the one after it."""
    checks = ReferenceCheck.objects.standing().filter(instrument__in=instrument_ids).order_by("measured_at", "pk")
    timelines: dict[int, list[tuple[Any, Any]]] = {}
    for instrument_id, *check in checks.values_list("instrument", "measured_at", "in_control"):
        timelines.setdefault(instrument_id, [(BEGINNING, True)]).append((check[0], check[1]))
    periods = {
        instrument_id: [
            (start, end)
            for (start, before), (end, after) in pairwise([*timeline, (END, True)])
            if not (before and after)
        ]
        for instrument_id, timeline in timelines.items()
    }
    return {instrument_id: own for instrument_id, own in periods.items() if own}
