from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.test import Client
from django.utils import timezone

from apps.accounts.authentication import use_token
from apps.accounts.models import AuditEntry, User
from apps.accounts.services import teams, tokens


@pytest.fixture
def password(member, team):
    return teams.add_new_user(member.user, team, "user-a", ["operator"])[1]


@pytest.fixture
def account(password):
    return User.objects.get(username="user-a")


def sign_in(client, password, **fields):
    return client.post("/sign-in/", {"username": "user-a", "password": password} | fields)


def lock_out(client):
    assert [sign_in(client, "wrong").status_code for _ in range(5)] == [200, 200, 200, 200, 429]


def change_password(client, old, new):
    return client.post("/account/password/", {"old_password": old, "new_password1": new, "new_password2": new})


def test_signing_in_and_out_enters_the_teams_trail(client, password, account, team):
    assert sign_in(client, password, next="/patients/").url == "/patients/"
    assert client.get("/sign-out/").status_code == 405
    client.post("/sign-out/")

    assert client.get("/account/").status_code == 302
    trail = AuditEntry.objects.filter(user=account, team=team).order_by("pk")
    assert [entry.action for entry in trail] == ["user.signed_in", "user.signed_out"]


def test_sign_in_never_leads_to_another_site(client, password):
    assert sign_in(client, password, next="https://example.invalid/").url == "/"


def test_a_failure_is_recorded_without_what_was_typed(client, account, team):
    sign_in(client, "typed-text")
    sign_in(client, "typed-text", username="typed-text")

    failures = AuditEntry.objects.filter(action="user.sign_in_failed").order_by("pk")
    assert [(entry.team, entry.subject_id) for entry in failures] == [(team, account.pk), (None, None)]
    assert "typed-text" not in str(list(failures.values()))


@pytest.mark.parametrize("fields", [{"username": "a\0"}, {"username": "a" * 500}, {"password": "\0"}, {"next": "\0"}])
def test_odd_input_gets_the_form_again(client, db, fields):
    assert client.post("/sign-in/", {"username": "user-a", "password": "wrong"} | fields).status_code == 200


def test_a_lockout_refuses_the_right_password_until_it_is_lifted(client, member, team, password, account):
    lock_out(client)
    assert "Wait 15 minutes" in sign_in(client, password).text
    assert "Locked out" in member.get(f"/teams/{team.pk}/members/{account.pk}/").text

    member.post(f"/api/v1/teams/{team.pk}/members/{account.pk}/unlock/")

    assert sign_in(client, password).status_code == 302


def test_a_lockout_ends_by_itself(client, password):
    lock_out(client)
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in(client, password).status_code == 302


def test_a_changed_password_ends_what_the_issued_one_opened(client, password, account):
    elsewhere = Client()
    sign_in(client, password)
    sign_in(elsewhere, password)
    _, secret = tokens.create_token(account, "Made with the issued password")

    assert change_password(client, password, "a long new phrase").status_code == 302

    assert (client.get("/account/").status_code, elsewhere.get("/account/").status_code) == (200, 302)
    assert use_token(secret) is None


def test_a_later_change_keeps_tokens(client, password, account):
    sign_in(client, password)
    change_password(client, password, "a long new phrase")
    account.refresh_from_db()
    _, secret = tokens.create_token(account, "Laptop")

    assert change_password(client, "a long new phrase", "another long phrase").status_code == 302
    assert use_token(secret) is not None


def test_a_change_needs_the_old_password_and_a_strong_new_one(client, password, account):
    sign_in(client, password)
    assert "entered incorrectly" in change_password(client, "wrong", "a long new phrase").text
    assert "must differ" in change_password(client, password, password).text
    assert "too short" in change_password(client, password, "short").text
    account.refresh_from_db()
    assert account.check_password(password)
