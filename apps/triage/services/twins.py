"""People who have the same scan on file, of whom at most one can have been measured."""

from collections.abc import Collection

import numpy as np

from apps.core.bulk import fetch_binary
from apps.triage.models import Casualty, Caution, Scan
from apps.triage.science.vocabulary import Label
from apps.triage.services import results
from apps.triage.services.recordings import spectra_of

SCANS = Scan._meta.db_table


def caution(incident_id: int, casualties: Collection[Casualty]) -> list[Casualty]:
    """Cautions these locked casualties and whoever shares a scan with them, and returns those others."""
    everyone = {casualty.pk: casualty for casualty in casualties}
    if not (pairs := _pairs(list(everyone))):
        return []
    others = results.lock(incident_id, pk__in={twin for _, twin in pairs} - everyone.keys())
    everyone |= {casualty.pk: casualty for casualty in others}
    for pair in sorted(pairs):
        for one, other in (pair, pair[::-1]):
            everyone[one].cautions.setdefault(Caution.TWIN, f"the same scans are filed under {everyone[other].tag}")
    return others


def _pairs(casualty_ids: list[int]) -> set[tuple[int, int]]:
    # The lateral joins keep to the indexes even in a bulk upload, when the table's statistics are far out of date.
    shared = fetch_binary(
        "SELECT own.id, own.label, owner, twin.casualty_id FROM unnest(%s::bigint[]) AS owner, "
        f"LATERAL (SELECT id, label, digest FROM {SCANS} WHERE casualty_id = owner OFFSET 0) AS own, "
        f"LATERAL (SELECT casualty_id FROM {SCANS} WHERE digest = own.digest AND casualty_id <> owner "
        "ORDER BY casualty_id LIMIT 1) AS twin",
        [casualty_ids],
    )
    flat = _flat([pk for pk, label, *_ in shared if label != Label.VALID])
    return {(owner, twin) for pk, _, owner, twin in shared if pk not in flat}


def _flat(scan_ids: list[int]) -> set[int]:
    """Flat lines are alike without being copies."""
    scans = list(Scan.objects.filter(pk__in=scan_ids).prefetch_related("upload"))
    return {scan.pk for scan, spectrum in zip(scans, spectra_of(scans), strict=True) if not np.ptp(spectrum.intensity)}
