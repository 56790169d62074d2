"""An administrator who has issued a password gets into no other team with it."""

import io
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.core.management import call_command
from django.test import Client

from apps.accounts.authentication import use_token
from apps.accounts.models import Role, User
from apps.accounts.services import access, invitations, teams, tokens
from tests.accounts.test_teams import add

TAKEN, CHOSEN = "set by the one who issued it", "known to nobody else"


def signed_in(account):
    client = Client()
    client.force_login(account, "django.contrib.auth.backends.ModelBackend")
    return client


def link_for(host, team, account):
    refusal = add(host, team, account)
    assert refusal.status_code == 409
    return refusal.json()["detail"].split()[-1]


def accept(client, link, old=TAKEN, new=CHOSEN):
    return client.post(link, {"old_password": old, "new_password1": new, "new_password2": new})


@pytest.fixture(params=["created", "reset"])
def account(request, member, client_for, team):
    """Its issuer has replaced the issued password, which looks just as if its owner had."""
    if request.param == "created":
        account, _ = teams.add_new_user(member.user, team, "user-a", [Role.ADMINISTRATOR])
    else:
        account = client_for(team).user
        access.reset_password(member.user, account)
        account.refresh_from_db()
    access.change_password(account, TAKEN)
    return account


@pytest.fixture
def host(client_for, other_team):
    return client_for(other_team)


def test_joining_ends_every_earlier_password_session_and_token(account, host, other_team):
    owner, issuer, (_, secret) = signed_in(account), signed_in(account), tokens.create_token(account, "Kept back")
    link = link_for(host, other_team, account)
    assert other_team.name in owner.get(link).text
    assert [accept(owner, link, *wrong).status_code for wrong in (("wrong", CHOSEN), (TAKEN, TAKEN))] == [200, 200]
    assert not other_team.memberships.filter(user=account).exists()

    assert accept(owner, link).status_code == 302
    assert other_team.memberships.get(user=account).role == "operator"
    assert [client.get("/account/").status_code for client in (owner, issuer)] == [200, 302]
    assert use_token(secret) is None
    assert owner.get(link).status_code == 409
    with pytest.raises(PermissionDenied):
        tokens.create_token(account, "By a request that was under way")


def test_an_invitation_serves_only_its_account_for_a_while_and_while_its_maker_runs_the_team(
    account, host, member, other_team, monkeypatch
):
    owner, link = signed_in(account), link_for(host, other_team, account)
    assert member.get(link).status_code == owner.get(f"{link}x").status_code == 409
    with monkeypatch.context() as patched:
        patched.setattr(invitations, "LIFETIME", timedelta(seconds=-1))
        assert accept(owner, link).status_code == 409
    other_team.memberships.filter(user=host.user, role=Role.ADMINISTRATOR).delete()
    assert accept(owner, link).status_code == 409


def test_the_issuers_own_teams_need_no_invitation(account, member, host, other_team):
    other_team.memberships.create(user=member.user, role=Role.ADMINISTRATOR)
    assert add(host, other_team, account).status_code == 201


def test_an_account_made_through_such_an_account_needs_an_invitation_too(account, host, team, other_team):
    second, _ = teams.add_new_user(User.objects.get(pk=account.pk), team, "user-b", [Role.OPERATOR])
    other_team.memberships.create(user=account, role=Role.ADMINISTRATOR)
    assert add(host, other_team, second).status_code == 409

    recorded = set(User.keyholders.through.objects.values_list("from_user", "to_user"))
    User.keyholders.through.objects.all().delete()
    import_module("apps.accounts.migrations.0003_keyholders").read_the_trail(apps, None)
    assert set(User.keyholders.through.objects.values_list("from_user", "to_user")) == recorded


def test_a_reset_by_someone_else_ends_the_first_issuers_tokens(account, client_for, team):
    _, secret = tokens.create_token(account, "Kept back")
    access.reset_password(client_for(team).user, account)
    assert use_token(secret) is None


def test_adduser_gives_it_a_new_password_with_a_new_team(account, team, other_team):
    (_, secret), output = tokens.create_token(account, "Kept back"), io.StringIO()
    call_command("adduser", account.username, team=team.name, role=["clinician"], stdout=output)
    assert use_token(secret)
    call_command("adduser", account.username, team=other_team.name, role=["clinician"], stdout=output)
    assert User.objects.get(pk=account.pk).check_password(output.getvalue().split()[-1])
    assert use_token(secret) is None
