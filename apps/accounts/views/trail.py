"""The audit trail's page."""

import django_filters
from django.db.models import Case, OuterRef, Subquery, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.models import AuditEntry, User
from apps.accounts.scoping import teams_where, user_of, visible
from apps.accounts.services import teams
from apps.core.paging import page_of


class TrailFilter(django_filters.FilterSet):
    team = django_filters.ModelChoiceFilter(
        queryset=lambda request: teams_where(user_of(request), teams.ADMINISTRATORS), empty_label="All"
    )
    action = django_filters.CharFilter()
    user = django_filters.CharFilter("user__username", "iexact")
    since = django_filters.DateFilter("at", "date__gte")
    until = django_filters.DateFilter("at", "date__lte")


@require_safe
def audit_trail(request: HttpRequest) -> HttpResponse:
    teams.require_administrator(user_of(request))
    entries = visible(request, AuditEntry)
    filters = TrailFilter(request.GET, entries, request=request)
    username = Subquery(User.objects.filter(pk=OuterRef("subject_id")).values("username"))
    rows = filters.qs.select_related("user", "team").annotate(account=Case(When(subject_kind="user", then=username)))
    context = {
        "page": page_of(request, rows.order_by("-pk") if filters.is_valid() else rows.none().order_by("pk")),
        "form": filters.form,
        "actions": entries.values_list("action", "action").distinct().order_by("action"),
    }
    return render(request, "accounts/audit.html", context)
