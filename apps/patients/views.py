from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.models import Role
from apps.accounts.scoping import teams_where, user_of, visible
from apps.accounts.views.merged import redirect_to_successor
from apps.core.paging import page_of
from apps.patients.choosing import MOST_OFFERED
from apps.patients.erasing import CUSTODIANS, pending_erasure
from apps.patients.models import Patient, Sex
from apps.patients.sections import sections_for
from apps.patients.services import REGISTRARS


@require_safe
def patient_list(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    search = request.GET.get("search", "").strip()[:200]
    patients = Patient.objects.visible_to(user).search(search).select_related("team")
    context = {
        "page": page_of(request, patients.order_by("family_name", "given_name", "pk")),
        "search": search,
        "teams": teams_where(user, REGISTRARS),
        "sexes": Sex.choices,
    }
    return render(request, "patients/list.html", context)


@require_safe
def patient_detail(request: HttpRequest, pk: int) -> HttpResponse:
    user, patient = user_of(request), visible(request, Patient).filter(pk=pk).first()
    if patient is None:
        return redirect_to_successor(request, Patient, pk)
    context = {
        "patient": patient,
        "simulated": patient.simulated,
        "sections": sections_for(user, patient),
        "may_edit": user.holds(REGISTRARS, patient.team_id),
        "may_upload": user.holds((Role.OPERATOR, Role.PHYSICIST), patient.team_id),
        "sexes": Sex.choices,
        "erasure": pending_erasure(patient),
    }
    if user.holds(CUSTODIANS, patient.team_id):
        search = request.GET.get("twin", "").strip()[:200]
        alike = Patient.objects.filter(team=patient.team_id, simulated=patient.simulated).exclude(pk=patient.pk)
        twins = alike.search(search or patient.family_name).order_by("-pk")[:MOST_OFFERED]
        context |= {"is_custodian": True, "twin_search": search, "twins": twins}
    return render(request, "patients/detail.html", context)
