from dataclasses import asdict
from typing import Any

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from apps.accounts.scoping import teams_where, user_of, visible, visible_or_404
from apps.core.paging import page_of
from apps.imaging.models import ImageUpload, PseudoCt, PseudoCtModel, Series
from apps.imaging.science.slices import display_grid
from apps.imaging.services import depths, synthesis
from apps.imaging.services.importing import IMPORTERS
from apps.imaging.services.volumes import for_viewing
from apps.imaging.views.reports import report_of
from apps.learning.models import ModelState
from apps.patients.choosing import patient_choice

MOST_CHOICES = 200


@require_safe
def images(request: HttpRequest) -> HttpResponse:
    rows = visible(request, Series).select_related("patient").defer("header").order_by("-pk")
    context: dict[str, Any] = {"teams": teams_where(user_of(request), IMPORTERS), **patient_choice(request, IMPORTERS)}
    context["waiting"] = visible(request, ImageUpload).exclude(conflict="").order_by("pk")[:20]
    wanted = request.GET.get("upload", "")
    if wanted.isascii() and wanted.isdigit() and len(wanted) < 18:
        upload = visible_or_404(request, ImageUpload, int(wanted))
        rows = rows.filter(upload=upload)
        context |= {"upload": upload, "job": upload.job, "rejected": upload.rejected.all()[:20]}
    return render(request, "imaging/images.html", context | {"page": page_of(request, rows)})


def _viewer(route: str, pk: int, layers: dict[str, int]) -> dict[str, Any]:
    first = for_viewing(next(iter(layers.values())))
    return {
        "url": reverse(route, args=[pk]),
        "layers": list(layers),
        "grid": asdict(display_grid(first)),
        "mrTop": float(np.percentile(first.voxels.ravel()[::101], 99.5)) or 1.0,
    }


@require_safe
def series(request: HttpRequest, pk: int) -> HttpResponse:
    series = visible_or_404(request, Series, pk)
    models = PseudoCtModel.objects.filter(team=series.team_id).exclude(weights=None).exclude(state=ModelState.RETIRED)
    models = (models if series.simulated else models.filter(simulated=False)).defer("metrics").order_by("state", "-pk")
    context = {
        "series": series,
        "simulated": series.simulated,
        "viewer": _viewer("api-image-series-slice", pk, {"ct" if series.modality == "CT" else "mr": series.volume_id}),
        "models": [
            (model.pk, f"{model}, {model.state}{', needs a T2' * model.uses_t2}") for model in models[:MOST_CHOICES]
        ],
        "other_mr": Series.objects.filter(patient=series.patient_id).exclude(pk=pk).exclude(modality="CT"),
        "pseudo_cts": series.pseudo_cts.select_related("model", "series").order_by("-pk"),
        "may_run": user_of(request).holds(IMPORTERS, series.team_id),
    }
    return render(request, "imaging/series.html", context)


@require_safe
def pseudo_ct(request: HttpRequest, pk: int) -> HttpResponse:
    pseudo_ct = visible_or_404(request, PseudoCt, pk)
    context: dict[str, Any] = {"pseudo_ct": pseudo_ct, "job": pseudo_ct.job, "simulated": pseudo_ct.simulated}
    if pseudo_ct.hu_id:
        curve = depths.curve_of(pseudo_ct.team_id)
        context |= {
            "viewer": _viewer("api-pseudo-cts-slice", pk, synthesis.layers(pseudo_ct)) | {"curve": curve},
            "curve": "\n".join(f"{hu:g}\t{density:g}" for hu, density in curve),
            "cts": Series.objects.filter(patient=pseudo_ct.series.patient_id, modality="CT").order_by("-pk"),
            "report": pseudo_ct.metrics and report_of(pseudo_ct.metrics),
            "may_run": user_of(request).holds(IMPORTERS, pseudo_ct.team_id),
            "may_sign": user_of(request).holds(synthesis.SIGNERS, pseudo_ct.team_id),
        }
    return render(request, "imaging/pseudo_ct.html", context)
