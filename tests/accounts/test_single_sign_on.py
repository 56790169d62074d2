"""Against oidc-provider-mock, an OpenID provider that listens on loopback."""

import json

import httpx
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from apps.accounts.models import AuditEntry, Membership, User
from apps.accounts.oidc.configuration import configured_provider

GROUPS = {"physics": {"Field team": ["physicist", "operator"]}, "doctors": {"Clinic": ["clinician"]}}


@pytest.fixture(scope="module")
def issuer():
    with run_server_in_thread(require_nonce=True) as server:
        yield f"http://localhost:{server.server_port}"


@pytest.fixture(autouse=True)
def configured(issuer, monkeypatch, team):
    variables = {"ISSUER": issuer, "CLIENT_ID": "radweb", "CLIENT_SECRET": "secret", "GROUPS": json.dumps(GROUPS)}
    for name, value in variables.items():
        monkeypatch.setenv(f"RADWEB_OIDC_{name}", value)


def callback_for(browser, destination="/jobs/", tamper=lambda address: address, **claims):
    httpx.put(f"{configured_provider().issuer}/users/subject-1", json=claims).raise_for_status()
    authorization = browser.get("/sign-in/oidc/", {"next": destination})["Location"]
    assert "code_challenge_method=S256" in authorization
    return httpx.post(tamper(authorization), data={"sub": "subject-1"}).headers["Location"]


def sign_on(**claims):
    """The roles that the person then has, by team, or None if they were refused."""
    browser = Client()
    assert browser.get(callback_for(browser, **claims)).status_code == 302
    me = browser.get("/api/v1/me/")
    return {team["name"]: team["roles"] for team in me.json()["teams"]} if me.status_code == 200 else None


def test_teams_and_roles_follow_the_groups():
    assert sign_on(preferred_username="first", groups=["physics", "canteen"]) == {
        "Field team": ["operator", "physicist"]
    }
    assert sign_on(preferred_username="renamed", groups="doctors") == {"Clinic": ["clinician"]}
    assert sign_on(groups=[]) is None
    assert not Membership.objects.exists()
    assert not User.objects.get().has_usable_password()
    actions = set(AuditEntry.objects.values_list("action", flat=True))
    assert actions >= {"user.created", "user.signed_in", "member.added", "member.removed", "user.sign_in_failed"}


def test_a_person_without_a_mapped_group_gets_no_account():
    assert sign_on(groups=["canteen"]) is None
    assert not User.objects.exists()


def test_groups_may_lie_in_a_nested_claim(monkeypatch):
    monkeypatch.setenv("RADWEB_OIDC_GROUPS_CLAIM", "realm_access.roles")
    assert sign_on(realm_access={"roles": ["doctors"]}) == {"Clinic": ["clinician"]}


def test_a_local_account_of_the_same_name_is_left_alone(member):
    assert sign_on(preferred_username=member.user.username, groups=["doctors"]) == {"Clinic": ["clinician"]}
    assert User.objects.get(identity__subject="subject-1").username == f"{member.user.username}-sso"
    assert member.user.memberships.count() == 4


def test_an_administrator_can_deactivate_the_account_but_give_it_no_password(member, team):
    sign_on(groups=["physics"])
    route = f"/teams/{team.pk}/members/{User.objects.get(identity__subject='subject-1').pk}"
    assert member.post(f"{route}/password/").status_code == 409
    assert member.post(f"/api/v1{route}/deactivate/").status_code == 204
    assert sign_on(groups=["physics"]) is None


@pytest.mark.parametrize(("wanted", "reached"), [("/jobs/", "/jobs/"), ("//elsewhere.invalid/", "/")])
def test_signing_on_leads_only_to_our_own_pages(client, wanted, reached):
    assert "Use single sign-on" in client.get("/sign-in/").text
    assert client.get(callback_for(client, wanted, groups=["doctors"]))["Location"] == reached


def test_an_answer_meant_for_another_sign_in_is_refused(client):
    assert "did not succeed" in Client().get(callback_for(client, groups=["doctors"]), follow=True).text
    assert sign_on(groups=["doctors"], tamper=lambda address: address.replace("nonce=", "nonce=other")) is None
    assert not User.objects.exists()


def test_it_is_off_without_an_issuer(client, monkeypatch):
    monkeypatch.delenv("RADWEB_OIDC_ISSUER")
    assert client.get("/sign-in/oidc/").status_code == 404
    assert "single sign-on" not in client.get("/sign-in/").text


@pytest.mark.parametrize(
    ("name", "value"), [("ISSUER", "http://provider.invalid"), ("CLIENT_ID", ""), ("GROUPS", '{"a": {"B": ["chief"]}}')]
)
def test_a_mistake_in_the_configuration_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"RADWEB_OIDC_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=name):
        configured_provider()
