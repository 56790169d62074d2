"""How an account joins a team although another team's administrator may have a way into it.

The team's administrator gives the person a link, with which they choose a new password. That other administrator
lacks the link, and the one who made it lacks the present password, so neither can.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.core import signing
from django.db import transaction

from apps.accounts.models import Team, User
from apps.accounts.services import access, enrolment, teams
from apps.core.errors import Conflict

LIFETIME = timedelta(days=7)
UNUSABLE = "This invitation is for another account, has expired, or was made before a change of password. Ask again."


@dataclass(frozen=True)
class Invitation:
    team: Team
    inviter: User
    roles: list[str]


def code_for(actor: User, team: Team, account: User, roles: Collection[str]) -> str:
    actor.require(teams.ADMINISTRATORS, team.pk)
    return signing.dumps([team.pk, actor.pk, sorted(roles)], salt=_salt(account))


def read(account: User, code: str) -> Invitation:
    try:
        team_id, inviter_id, roles = signing.loads(code, salt=_salt(account), max_age=LIFETIME)
    except signing.BadSignature as error:
        raise Conflict(UNUSABLE) from error
    team, inviter = Team.objects.get(pk=team_id), User.objects.get(pk=inviter_id)
    if not (inviter.is_active and inviter.holds(teams.ADMINISTRATORS, team.pk)):
        raise Conflict(f"{inviter} no longer runs this team. Ask for another invitation.")
    return Invitation(team, inviter, roles)


@transaction.atomic
def accept(account: User, code: str, new_password: str) -> None:
    invitation = read(account, code)
    access.change_password(account, new_password, revoke_tokens=True)
    roles = {*invitation.roles, *enrolment.roles_in(invitation.team, account)}
    enrolment.assign_roles(invitation.inviter, invitation.team, account, roles)


def _salt(account: User) -> str:
    """With the password in it, an invitation serves once."""
    return f"invitation {account.pk} {account.password}"
