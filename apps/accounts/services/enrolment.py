"""New users and roles. Nothing here checks permission: callers do, or run on the server itself."""

from collections.abc import Collection

from django.db import transaction
from django.utils.crypto import get_random_string

from apps.accounts import audit
from apps.accounts.models import Membership, Role, Team, Token, User
from apps.accounts.services import tokens
from apps.core.errors import InputError

FIRST_USER = "admin"
FIRST_TEAM = "First team"
UNMISTAKABLE_CHARACTERS = "abcdefghjkmnpqrstuvwxyzACDEFGHJKLMNPQRTUVWXY34679"


def issue_password(account: User, shown_to: User | None) -> str:
    """Whoever may have a way into the account that is shown it may learn it too."""
    password = get_random_string(16, UNMISTAKABLE_CHARACTERS)
    account.set_password(password)
    account.password_known_to = shown_to
    account.save()
    keyholders = {shown_to, *shown_to.keyholders.all()} - {account} if shown_to else set()
    if not set(account.keyholders.all()) <= keyholders:
        tokens.revoke_all(shown_to, Token.objects.visible_to(account))
    account.keyholders.set(keyholders)
    return password


def has_keyholder_outside(team: Team, account: User) -> bool:
    administrators = team.memberships.filter(role=Role.ADMINISTRATOR).values("user")
    return account.keyholders.exclude(pk__in=administrators).exists()


def find_user(username: str) -> User | None:
    return User.objects.filter(username=User.normalize_username(username)).first()


def create_user(actor: User | None, username: str, team: Team) -> tuple[User, str]:
    account = User(username=User.normalize_username(username))
    account.clean_fields(exclude=["password"])
    if User.objects.filter(username__iexact=account.username).exists():
        raise InputError("This user name is taken.", needs=["username"])
    password = issue_password(account, shown_to=actor)
    audit.record(actor, "user.created", account, team.pk)
    return account, password


def find_or_create_team(actor: User | None, name: str) -> tuple[Team, bool]:
    team, is_new = Team.objects.get_or_create(name=Team._meta.get_field("name").clean(name.strip(), None))
    if is_new:
        audit.record(actor, "team.created", team, team.pk)
    return team, is_new


def roles_in(team: Team, account: User) -> set[str]:
    return set(team.memberships.filter(user=account).values_list("role", flat=True))


def assign_roles(actor: User | None, team: Team, account: User, roles: Collection[str]) -> None:
    """Leaves the account with exactly these roles in the team."""
    held = roles_in(team, account)
    if held == set(roles):
        return
    team.memberships.filter(user=account).exclude(role__in=roles).delete()
    Membership.objects.bulk_create(Membership(user=account, team=team, role=role) for role in set(roles) - held)
    action = "member.removed" if not roles else "member.roles_changed" if held else "member.added"
    audit.record(actor, action, account, team.pk, roles=sorted(set(roles)))


@transaction.atomic
def enrol(username: str, team_name: str, roles: Collection[str]) -> str | None:
    """Adds roles, creating the team and the user when they are new. Returns the password, if there is a new one."""
    team, _ = find_or_create_team(None, team_name)
    account = User.objects.select_for_update(no_key=True).filter(username=User.normalize_username(username)).first()
    password = None
    if account is None:
        account, password = create_user(None, username, team)
    elif not roles_in(team, account) and has_keyholder_outside(team, account):
        password = issue_password(account, shown_to=None)
        audit.record_for_account(None, "user.password_reset", account)
    assign_roles(None, team, account, roles_in(team, account) | set(roles))
    return password


def create_first_user() -> str | None:
    """Leaves an existing `admin` alone, so that a restart gives back no role that was taken away."""
    return None if find_user(FIRST_USER) else enrol(FIRST_USER, FIRST_TEAM, Role.values)
