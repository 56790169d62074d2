from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import visible, visible_or_404
from apps.triage.models import Casualty, Incident, ScanUpload
from apps.triage.science.station import Advice
from apps.triage.science.vocabulary import Decision
from apps.triage.services.queues import advice_for
from apps.triage.views.context import incident_context

MOST_REJECTIONS_SHOWN = 20
TONES = {"more": "doubtful", "reseat": "bad"}


@require_safe
def station(request: HttpRequest, pk: int) -> HttpResponse:
    incident = visible_or_404(request, Incident, pk)
    if upload_id := request.GET.get("upload"):
        return _outcome(request, incident, upload_id)
    context = incident_context(request, incident) | {"server": request.build_absolute_uri("/").rstrip("/")}
    return render(request, "triage/station.html", context)


def _outcome(request: HttpRequest, incident: Incident, upload_id: str) -> HttpResponse:
    """No content until the upload has been read."""
    if not upload_id.isdecimal():
        raise Http404
    upload = get_object_or_404(visible(request, ScanUpload).select_related("job"), incident=incident, pk=upload_id)
    if upload.job and upload.job.is_unfinished:
        return HttpResponse(status=204)
    casualty = incident.casualties.filter(tag=upload.casualty_tag).first()
    # An earlier visit's "enough" must not pass for the answer to files that brought nothing.
    advice = advice_for(casualty) if casualty and upload.scans.exists() else None
    context = {
        "upload": upload,
        "finding": casualty,
        "advice": advice,
        "tone": _tone(casualty, advice) if casualty and advice else "bad",
        "rejected": upload.rejected.all()[:MOST_REJECTIONS_SHOWN],
    }
    return render(request, "triage/station_outcome.html", context)


def _tone(casualty: Casualty, advice: Advice) -> str:
    """A calm card must never stand for someone above the threshold."""
    return casualty.decision if casualty.decision == Decision.ABOVE else TONES.get(advice.kind, casualty.decision)
