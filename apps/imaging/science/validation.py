"""Scoring a model patient by patient, beside a head of plain water."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.grids import Grid, resample
from apps.imaging.science.method import Progress, part_of
from apps.imaging.science.metrics import pool, score
from apps.imaging.science.outline import body_in_ct
from apps.imaging.science.preparation import AIR_HU, ct_on_grid
from apps.imaging.science.refusals import naming_patient
from apps.imaging.science.registration import align, find_motion
from apps.imaging.science.trained import Model, on_grid
from apps.imaging.science.volume import Pair, Volume

Report = dict[str, Any]


def report_on(model: Model, pairs: Iterable[Pair], count: int, progress: Progress) -> Report:
    """Each patient counts once, however many pairs they have."""
    if not count:
        raise InputError("There are no pairs of MR and CT to validate on.")
    scores: dict[str, dict[str, list[Report]]] = defaultdict(lambda: defaultdict(list))
    unmasked = 0
    for number, pair in enumerate(pairs):
        with naming_patient(pair.patient):
            rows = _score_pair(model, pair, part_of(progress, number / count, (number + 1) / count))
        for row, figures in rows.items():
            scores[row][pair.patient].append(figures)
        unmasked += pair.mask is None
    pooled = {row: {patient: pool(own) for patient, own in patients.items()} for row, patients in scores.items()}
    notes = [f"{unmasked} of {count} pairs had no mask, and were scored inside the body outline of the CT."]
    return {
        "rows": {row: pool(list(patients.values())) for row, patients in pooled.items()},
        "patients": [
            {"patient": patient, "mae_hu": figures["mae_hu"], "water_mae_hu": pooled["water"][patient]["mae_hu"]}
            for patient, figures in sorted(pooled["model"].items())
        ],
        "training_patients": model.training_patients,
        "notes": notes if unmasked else [],
    }


def _score_pair(model: Model, pair: Pair, progress: Progress) -> dict[str, Report]:
    grid = Grid.of(pair.t1)
    progress(0, "Registering a CT for validation")
    true_hu, known = ct_on_grid(align(pair.ct, pair.t1, fill=np.nan), grid)
    progress(0.2, "Preparing an MR for validation")
    prepared = model.prepare(pair.t1, pair.t2)
    maps = model.predict(prepared, grid, part_of(progress, 0.3, 0.8))
    maps.pop("uncertainty", None)
    maps = {"model": maps.pop("hu"), "water": on_grid(prepared, 0, grid, outside=AIR_HU), **maps}
    mask = known & (body_in_ct(true_hu) if pair.mask is None else _mask_on_mr(pair, pair.mask))
    rows: dict[str, Report] = {}
    for row, hu in maps.items():
        progress(0.8 + 0.2 * len(rows) / len(maps), "Scoring")
        rows[row] = score(hu, true_hu, mask)
    return rows


def _mask_on_mr(pair: Pair, mask: Volume) -> np.ndarray:
    """A mask that shares the CT's grid and not the MR's was drawn on the CT, and moves with it."""
    placement, grid = mask.index_to_lps, Grid.of(mask)
    registered = 1 not in (*pair.ct.voxels.shape, *pair.t1.voxels.shape)
    if registered and grid.matches(Grid.of(pair.ct)) and not grid.matches(Grid.of(pair.t1)):
        placement = find_motion(pair.ct, pair.t1) @ placement
    return resample(Volume(mask.voxels > 0, placement), Grid.of(pair.t1), fill=0) >= 0.5
