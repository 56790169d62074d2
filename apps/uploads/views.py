from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import visible_or_404
from apps.core.paging import page_of
from apps.uploads.models import Upload


@require_safe
def upload(request: HttpRequest, pk: int) -> HttpResponse:
    upload = visible_or_404(request, Upload, pk)
    context = {
        "upload": upload,
        "job": upload.job,
        "simulated": upload.simulated,
        "archives": upload.archives.select_related("blob"),
        "page": page_of(request, upload.rejected.all(), 200),
    }
    return render(request, "uploads/upload.html", context)
