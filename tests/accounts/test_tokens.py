import hashlib
import io
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import call_command
from django.utils import timezone
from rest_framework.test import APIClient

from apps.accounts.authentication import use_token
from apps.accounts.models import AuditEntry, Role, Token, User
from apps.accounts.sockets import user_of_socket


@pytest.fixture
def created(member):
    return member.post("/api/v1/tokens/", {"name": "Laptop"}).json()


def me(secret):
    return APIClient().get("/api/v1/me/", headers={"Authorization": f"Bearer {secret}"})


def test_a_token_acts_as_its_owner(member, team, created):
    teams = [{"id": team.pk, "name": team.name, "roles": sorted(Role.values)}]
    assert me(created["token"]).json() == {"id": member.user.pk, "username": member.user.username, "teams": teams}
    assert Token.objects.get().last_used_at is not None


def test_only_the_hash_is_kept(member, created):
    secret = created["token"]
    assert Token.objects.get().digest == hashlib.sha256(secret.encode()).hexdigest()
    assert secret not in str([*Token.objects.values(), *AuditEntry.objects.values()])
    assert secret not in member.get("/api/v1/tokens/").text + member.get("/account/").text


def test_a_token_in_use_costs_one_query(created, django_assert_num_queries):
    use_token(created["token"])
    with django_assert_num_queries(1):
        assert use_token(created["token"]).user.is_active


@pytest.mark.parametrize("secret", ["", "unknown", "two words", "é"])
def test_a_wrong_token_is_told_how_to_authenticate(db, secret):
    answer = me(secret)
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, 'Bearer realm="radweb"')


def test_a_revoked_token_is_refused(member, created):
    assert member.delete(f"/api/v1/tokens/{created['id']}/").status_code == 204
    assert me(created["token"]).status_code == 401
    assert member.get("/api/v1/tokens/").json()["results"] == []
    assert AuditEntry.objects.get(action="token.revoked").details == {"token": created["id"]}


def test_a_deactivated_users_token_is_refused(created):
    User.objects.update(is_active=False)
    assert me(created["token"]).status_code == 401


def test_a_teammate_cannot_reach_a_token(client_for, team, created):
    teammate = client_for(team)
    assert teammate.get("/api/v1/tokens/").json()["results"] == []
    assert teammate.delete(f"/api/v1/tokens/{created['id']}/").status_code == 404


def test_a_token_expires(member):
    created = member.post("/api/v1/tokens/", {"name": "Drill", "days": 2}).json()
    assert round((Token.objects.get().expires_at - timezone.now()) / timedelta(days=1)) == 2
    assert me(created["token"]).status_code == 200
    Token.objects.update(expires_at=timezone.now())
    assert me(created["token"]).status_code == 401


def test_a_read_only_token_changes_nothing(member):
    printed = io.StringIO()
    call_command("token", member.user.username, "--read-only", "--days", "1", stdout=printed)
    secret = printed.getvalue().strip()
    assert me(secret).status_code == 200
    answer = APIClient().post("/api/v1/tokens/", {"name": "Wider"}, headers={"Authorization": f"Bearer {secret}"})
    assert (answer.status_code, answer.json()["detail"]) == (403, "This token is read-only.")
    with pytest.raises(PermissionDenied, match="read-only"):
        user_of_socket({"headers": [(b"authorization", f"Bearer {secret}".encode())]})


def test_the_page_sets_lifetime_and_access(member):
    assert member.post("/account/tokens/", {"name": "Board", "days": 7, "read_only": "true"}).status_code == 200
    token = Token.objects.get()
    assert (token.read_only, round((token.expires_at - token.created_at) / timedelta(days=1))) == (True, 7)
    member.post("/account/tokens/", {"name": "Station", "read_only": "false"})
    assert not Token.objects.get(name="Station").read_only
