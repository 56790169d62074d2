"""The review of a calibration's model-proposed labels."""

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import user_of, visible_or_404
from apps.learning.services import TRAINERS
from apps.triage.models import LABELS, Calibration
from apps.triage.services import labelling

SCANS_PER_PAGE = 48
SKETCH_WIDTH, SKETCH_HEIGHT = 160, 80


@require_safe
def review(request: HttpRequest, pk: int) -> HttpResponse:
    calibration = visible_or_404(request, Calibration, pk)
    page = Paginator(labelling.least_confident_first(calibration), SCANS_PER_PAGE).get_page(request.GET.get("page"))
    spectra = labelling.spectra_behind(calibration, page)
    context = {
        "model": calibration,
        "simulated": calibration.simulated,
        "page": page,
        "scans": [
            scan | _sketch(spectrum.intensity) | {"proposed_name": dict(LABELS)[scan["proposed"]]}
            for scan, spectrum in zip(page, spectra, strict=True)
        ],
        "labels": LABELS,
        "view_box": f"0 0 {SKETCH_WIDTH} {SKETCH_HEIGHT}",
        "may_train": user_of(request).holds(TRAINERS, calibration.team_id),
    }
    return render(request, "triage/labels.html", context)


def _sketch(intensity: np.ndarray) -> dict[str, str]:
    """SVG points: each column's mean shows a weak line, and its extremes keep the spikes that a mean would hide."""
    values = np.nan_to_num(np.asarray(intensity, float), posinf=0, neginf=0)
    heights = (values.max() - values) / (np.ptp(values) or 1) * SKETCH_HEIGHT
    columns = np.array_split(heights, min(SKETCH_WIDTH, len(heights)))
    xs = np.linspace(0, SKETCH_WIDTH, len(columns))

    def points(ys: list[float]) -> list[str]:
        return [f"{x:.0f},{y:.1f}" for x, y in zip(xs, ys, strict=True)]

    outline = points([column.min() for column in columns]) + points([column.max() for column in columns])[::-1]
    return {"mean": " ".join(points([column.mean() for column in columns])), "extremes": " ".join(outline)}
