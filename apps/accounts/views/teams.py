"""The administrators' pages."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from apps.accounts.forms import NewUserForm
from apps.accounts.models import Team, Token, User
from apps.accounts.scoping import teams_where, user_of, visible_or_404
from apps.accounts.services import access, enrolment, teams
from apps.core.errors import InputError
from apps.core.paging import page_of


@require_safe
def team_list(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    teams.require_administrator(user)
    rows = teams_where(user, teams.ADMINISTRATORS).annotate(size=Count("memberships__user", distinct=True))
    return render(request, "accounts/teams.html", {"teams": rows.order_by("name")})


@require_http_methods(["GET", "HEAD", "POST"])
def team_detail(request: HttpRequest, pk: int) -> HttpResponse:
    """POST creates a user."""
    user, team = user_of(request), visible_or_404(request, Team, pk)
    members = teams.members_of(user, team)
    form = NewUserForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _password_page(request, team, *teams.add_new_user(user, team, **form.cleaned_data))
        except InputError as error:
            form.add_error("username", str(error))
    return render(request, "accounts/team.html", {"team": team, "page": page_of(request, members), "form": form})


@require_safe
def member_detail(request: HttpRequest, pk: int, member_id: int) -> HttpResponse:
    team, member = _team_and_member(request, pk, member_id)
    context = {"team": team, "member": member, "roles": enrolment.roles_in(team, member)}
    if access.may_manage(user_of(request), member):
        tokens = Token.objects.visible_to(member).live().order_by("-pk")
        context |= {"may_manage": True, "locked_out": access.is_locked_out(member), "tokens": tokens}
    return render(request, "accounts/member.html", context)


@require_POST
def reset_password(request: HttpRequest, pk: int, member_id: int) -> HttpResponse:
    team, member = _team_and_member(request, pk, member_id)
    return _password_page(request, team, member, access.reset_password(user_of(request), member))


def _team_and_member(request: HttpRequest, pk: int, member_id: int) -> tuple[Team, User]:
    team = visible_or_404(request, Team, pk)
    return team, get_object_or_404(teams.members_of(user_of(request), team), pk=member_id)


def _password_page(request: HttpRequest, team: Team, member: User, password: str) -> HttpResponse:
    return render(request, "accounts/new_password.html", {"team": team, "member": member, "secret": password})
