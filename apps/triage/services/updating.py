"""Brings results up to date after a change of calibration or threshold, or a reference check."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from django.db import transaction
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize

from apps.core.progress import Progress
from apps.triage.models import Casualty, Scan
from apps.triage.services import results
from apps.triage.services.findings import DRIFTED
from apps.triage.services.measuring import Measurement, Schedule, await_stale_writers, hold_inputs_still
from apps.triage.services.recordings import spectra_of

PEOPLE_PER_BATCH = 50
MEASURED_FIELDS = [name.removesuffix("_id") for name in Measurement._fields]


def apply_threshold(incident_id: int, progress: Progress) -> str:
    return _update(Casualty.objects.filter(incident=incident_id), "Threshold changed", progress)


def apply_calibrations(instrument_id: int, progress: Progress) -> str:
    scans = Scan.objects.filter(upload__instrument=instrument_id)

    def remeasure(casualties: Sequence[Casualty]) -> None:
        for simulated in (False, True):
            of_kind = scans.filter(casualty__in=casualties, casualty__incident__simulated=simulated)
            _remeasure(of_kind, Schedule(instrument_id, simulated))

    return _update(Casualty.objects.filter(pk__in=scans.values("casualty")), "Calibration changed", progress, remeasure)


def apply_drift(instrument_id: int, progress: Progress) -> str:
    """Reassesses those with a scan in doubt whose result does not say so, and the reverse."""
    in_doubt = Q(pk__in=[])
    for period in results.drift_periods([instrument_id]).get(instrument_id, ()):
        in_doubt |= Q(measured_at__range=period)
    scans = Scan.objects.filter(upload__instrument=instrument_id)
    withheld = Q(reasons__contains=[DRIFTED])
    affected = ~withheld & Q(pk__in=scans.filter(in_doubt).values("casualty"))
    affected |= withheld & Q(pk__in=scans.exclude(in_doubt).values("casualty"))
    return _update(Casualty.objects.filter(affected), "Reference check", progress)


def _update(
    affected: QuerySet[Casualty],
    cause: str,
    progress: Progress,
    prepare: Callable[[Sequence[Casualty]], None] | None = None,
) -> str:
    await_stale_writers()
    rows = list(affected.order_by("incident", "pk").values_list("incident", "pk"))
    changed = 0
    for start, incident_id, ids in _batches(rows):
        progress(start / len(rows), f"{start:,} of {len(rows):,} people")
        with transaction.atomic():
            hold_inputs_still()
            casualties = results.lock(incident_id, pk__in=ids)
            if prepare:
                prepare(casualties)
            changed += results.reassess(casualties, cause)
    return f"{changed:,} result{pluralize(changed)} changed."


def _batches(rows: list[tuple[int, int]]) -> Iterator[tuple[int, int, list[int]]]:
    for start in range(0, len(rows), PEOPLE_PER_BATCH):
        for incident_id, group in groupby(rows[start : start + PEOPLE_PER_BATCH], itemgetter(0)):
            yield start, incident_id, [pk for _, pk in group]


def _remeasure(scans: QuerySet[Scan], schedule: Schedule) -> None:
    stale = [
        scan
        for scan in scans.prefetch_related("upload")
        if scan.calibration_id not in [first.pk for first in schedule.choices(scan.measured_at)[:1]]
    ]
    measurements = schedule.measure(spectra_of(stale), [scan.measured_at for scan in stale])
    for scan, measurement in zip(stale, measurements, strict=True):
        kept = {"label": scan.label, "reason": scan.reason} if scan.relabelled and measurement.label else {}
        scan.relabelled = bool(kept)
        vars(scan).update(measurement._asdict() | kept)
    Scan.objects.bulk_create(
        stale, update_conflicts=True, unique_fields=["id"], update_fields=[*MEASURED_FIELDS, "relabelled"]
    )
