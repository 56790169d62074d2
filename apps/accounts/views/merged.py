"""Where the old address of a merged record leads."""

from django.contrib import messages
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.accounts.models import AuditEntry
from apps.accounts.scoping import visible


def redirect_to_successor(request: HttpRequest, model: type[Model], pk: int) -> HttpResponse:
    """Follows the audit trail, which alone remembers a merge. The model's page has the model's name as its route."""
    kind = model._meta.verbose_name
    merges = AuditEntry.objects.filter(subject_kind=kind).values_list("subject_id", flat=True)
    while successor := merges.filter(details__merged=pk).first():
        pk = successor
        if visible(request, model).filter(pk=pk).exists():
            messages.warning(request, f"The {kind} that you asked for has been merged into this one.")
            return redirect(str(model._meta.model_name), pk)
    raise Http404
