"""Teams, and who holds which role in them."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Prefetch, QuerySet

from apps.accounts.models import Role, Team, User
from apps.accounts.services import enrolment
from apps.core.errors import Conflict, InputError

ADMINISTRATORS = (Role.ADMINISTRATOR,)


class InvitationNeeded(Conflict):
    def __init__(self, account: User) -> None:
        super().__init__(f"{account} needs an invitation: someone who does not run this team issued their password.")
        self.account = account


def require_administrator(user: User) -> None:
    user.require(ADMINISTRATORS, *user.team_ids())


def members_of(actor: User, team: Team) -> QuerySet[User]:
    """Each member has `held`: their memberships of this team, and of no other."""
    actor.require(ADMINISTRATORS, team.pk)
    held = Prefetch("memberships", team.memberships.order_by("role"), to_attr="held")
    return User.objects.filter(pk__in=team.memberships.values("user")).prefetch_related(held).order_by("username")


@transaction.atomic
def create_team(actor: User, name: str) -> Team:
    require_administrator(actor)
    if actor.password_known_to_id:
        raise Conflict("Change your password first: the administrator who issued it could enter the new team with it.")
    team, is_new = enrolment.find_or_create_team(actor, name)
    if not is_new:
        raise InputError("A team has this name already.", needs=["name"])
    enrolment.assign_roles(actor, team, actor, ADMINISTRATORS)
    return team


@transaction.atomic
def add_new_user(actor: User, team: Team, username: str, roles: Collection[str]) -> tuple[User, str]:
    actor.require(ADMINISTRATORS, team.pk)
    account, password = enrolment.create_user(actor, username, team)
    enrolment.assign_roles(actor, team, account, roles)
    return account, password


@transaction.atomic
def add_existing_user(actor: User, team: Team, username: str, roles: Collection[str]) -> User:
    actor.require(ADMINISTRATORS, team.pk)
    found = enrolment.find_user(username)
    if found is None:
        raise InputError("There is no user with this name.", needs=["username"])
    account = locked(found)
    require_local(account)
    if enrolment.roles_in(team, account):
        raise Conflict(f"{account} is in this team already.")
    if enrolment.has_keyholder_outside(team, account):
        raise InvitationNeeded(account)
    enrolment.assign_roles(actor, team, account, roles)
    return account


@transaction.atomic
def set_roles(actor: User, team: Team, account: User, roles: Collection[str]) -> None:
    """With no role left, the account leaves the team."""
    actor.require(ADMINISTRATORS, team.pk)
    require_local(account)
    if not enrolment.roles_in(team, locked(account)):
        raise Conflict(f"{account} is not in this team.")
    if Role.ADMINISTRATOR not in roles:
        require_another_administrator(account, [team.pk])
    enrolment.assign_roles(actor, team, account, roles)


def require_local(account: User) -> None:
    if account.uses_single_sign_on:
        raise Conflict(f"{account} uses single sign-on: change their password and groups at the provider.")


def locked(account: User) -> User:
    """The account as it is now. It joins or leaves no team until the transaction ends."""
    return User.objects.select_for_update(no_key=True).get(pk=account.pk)


def require_another_administrator(leaving: User, team_ids: Collection[int]) -> None:
    # The lock stops two administrators from removing each other at the same moment.
    for team in Team.objects.select_for_update(no_key=True).filter(pk__in=team_ids):
        administrators = team.memberships.filter(role=Role.ADMINISTRATOR, user__is_active=True)
        if set(administrators.values_list("user", flat=True)) == {leaving.pk}:
            raise Conflict(f"{leaving} is the last administrator of {team}. Give that role to someone else first.")
