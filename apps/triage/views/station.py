from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import user_of, visible, visible_or_404
from apps.triage.models import Incident, Instrument, ScanUpload
from apps.triage.services.incidents import UPLOADERS
from apps.triage.services.queues import advice_for

MOST_REJECTIONS_SHOWN = 20
TONES = {"enough": "running", "more": "doubtful", "reseat": "bad"}


@require_safe
def station(request: HttpRequest, pk: int) -> HttpResponse:
    incident = visible_or_404(request, Incident, pk)
    if upload_id := request.GET.get("upload"):
        return _outcome(request, incident, upload_id)
    instruments = visible(request, Instrument)
    context = {
        "incident": incident,
        "simulated": incident.simulated,
        "instruments": instruments if incident.simulated else instruments.filter(simulated=False),
        "may_upload": user_of(request).holds(UPLOADERS, *incident.team_ids()),
        "server": request.build_absolute_uri("/").rstrip("/"),
    }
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
        "tone": TONES[advice.kind] if advice else "bad",
        "rejected": upload.rejected.all()[:MOST_REJECTIONS_SHOWN],
    }
    return render(request, "triage/station_outcome.html", context)
