"""Scoring a model patient by patient, beside a head of plain water."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from apps.core.progress import Progress, part_of
from apps.imaging.science.comparison import Truth
from apps.imaging.science.grids import Grid
from apps.imaging.science.metrics import pool
from apps.imaging.science.refusals import LeftOut
from apps.imaging.science.trained import Model
from apps.imaging.science.volume import Pair

Report = dict[str, Any]


def report_on(
    model: Model, pairs: Sequence[Pair], numbers: Iterable[int], left_out: LeftOut, progress: Progress
) -> Report:
    """Each patient counts once, however many pairs they have."""
    scores: dict[str, dict[str, list[Report]]] = defaultdict(lambda: defaultdict(list))
    masked = []
    for _, patient, (rows, has_mask) in left_out.attempt_each(partial(_score_pair, model), pairs, numbers, progress):
        for row, figures in rows.items():
            scores[row][patient].append(figures)
        masked.append(has_mask)
    if not masked:
        raise left_out.refusal("There are no pairs of MR and CT to validate on.")
    pooled = {row: {patient: pool(own) for patient, own in patients.items()} for row, patients in scores.items()}
    notes = left_out.notes("these figures")
    if unmasked := masked.count(False):
        notes.append(
            f"{unmasked} of {len(masked)} pairs had no mask, and were scored inside the body outline of the CT."
        )
    return {
        "rows": {row: pool(list(patients.values())) for row, patients in pooled.items()},
        "patients": [
            {"patient": patient, "mae_hu": figures["mae_hu"], "water_mae_hu": pooled["water"][patient]["mae_hu"]}
            for patient, figures in sorted(pooled["model"].items())
        ],
        "training_patients": model.training_patients,
        "notes": notes,
    }


def _score_pair(model: Model, pair: Pair, progress: Progress) -> tuple[dict[str, Report], bool]:
    """The figures of each row, and whether the pair has a mask."""
    progress(0, "Registering a CT for validation")
    truth = Truth.of(pair)
    progress(0.2, "Preparing an MR for validation")
    prepared = model.prepare(pair.t1, pair.t2)
    maps = model.predict(prepared, Grid.of(pair.t1), part_of(progress, 0.3, 0.8))
    maps.pop("uncertainty", None)
    progress(0.8, "Scoring")
    rows = {"model": truth.score(maps.pop("hu")), "water": truth.score_water(prepared)}
    for done, (row, hu) in enumerate(maps.items()):
        progress(0.9 + 0.1 * done / len(maps), "Scoring")
        rows[row] = truth.score(hu)
    return rows, pair.mask is not None
