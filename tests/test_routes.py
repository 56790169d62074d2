"""Walks every route with every method. A new route with an id needs a row in `samples.one_of_everything`."""

import re

import pytest
from django.db import transaction
from django.urls import URLResolver, get_resolver
from rest_framework.test import APIClient

from tests.samples import PRIVATE, one_of_everything  # noqa: F401

METHODS = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"]
OPEN_TO_STRANGERS = {
    "/sign-in/",
    "/sign-in/oidc/",
    "/sign-in/oidc/callback/",
    "/sign-out/",
    "/healthz",
    "/fhir/metadata",
}
ID = re.compile(r"([^/]+)/<[^>]+>")
ABSENT_ID = 2**31 - 1


def routes_in(patterns, prefix="/"):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from routes_in(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern).replace("<str:study_uid>", "1.2.3")  # That UID names no row.


ROUTES = list(routes_in(get_resolver().url_patterns))


@pytest.fixture
def samples(one_of_everything):  # noqa: F811
    return one_of_everything


@pytest.fixture
def outsider(client_for, other_team):
    return client_for(other_team)


@pytest.fixture
def owner(samples):
    client = APIClient()
    client.force_login(samples["members"], "django.contrib.auth.backends.ModelBackend")
    return client


def address(route, samples):
    return ID.sub(lambda found: f"{found[1]}/{samples[found[1]].pk}", route)


def ask(client, method, path):
    """The answer's status and text. Whatever the request changed is undone."""
    with transaction.atomic():
        answer = client.generic(method, path, "{}", "application/json")
        text = answer.getvalue().decode(errors="replace")
        transaction.set_rollback(True)
    return answer.status_code, text


@pytest.mark.parametrize("route", ROUTES)
def test_a_stranger_is_sent_to_sign_in(client, samples, route):
    path = address(route, samples)
    for method in METHODS:
        answer = client.generic(method, path)
        assert PRIVATE not in answer.text
        if route in OPEN_TO_STRANGERS:
            assert answer.status_code != 500, method
        elif route.startswith(("/api/", "/fhir/", "/dicomweb/")):
            assert answer.status_code == 401, method
        else:
            assert (answer.status_code, answer.get("Location")) == (302, f"/sign-in/?next={path}"), method


@pytest.mark.parametrize("route", [route for route in ROUTES if ID.search(route)])
def test_another_teams_row_looks_like_one_that_does_not_exist(outsider, owner, samples, route):
    path, absent = address(route, samples), ID.sub(rf"\1/{ABSENT_ID}", route)
    served = 0
    for method in METHODS:
        status, text = ask(outsider, method, path)
        assert PRIVATE not in text, method
        assert status == ask(outsider, method, absent)[0], method
        owners_status, _ = ask(owner, method, path)
        # OPTIONS describes a route of the API without looking for its row.
        if owners_status != 405 and method != "OPTIONS":
            assert owners_status not in (403, 404), f"{method}: the sample is out of its owner's reach"
            assert status in (403, 404), method
            served += 1
    assert served


@pytest.mark.parametrize("route", [route for route in ROUTES if not ID.search(route)])
def test_lists_and_pages_hold_nothing_of_another_team(outsider, samples, route):
    for method in METHODS:
        assert PRIVATE not in ask(outsider, method, route)[1], method


@pytest.mark.parametrize("route", [route for route in ROUTES if route.startswith("/api/") and not ID.search(route)])
def test_api_lists_hold_the_sample_only_for_its_team(outsider, owner, route):
    own, foreign = owner.get(route), outsider.get(route)
    assert own.status_code == foreign.status_code
    if own["Content-Type"] == "application/json" and "results" in own.json():
        own_ids, foreign_ids = ({row["id"] for row in answer.json()["results"]} for answer in (own, foreign))
        assert own_ids, "The list has no sample."
        assert own_ids.isdisjoint(foreign_ids)


@pytest.mark.parametrize("route", [route for route in ROUTES if len(ID.findall(route)) > 1 and "/teams/" in route])
def test_ones_own_team_does_not_open_another_teams_member(outsider, other_team, samples, route):
    path = address(route, samples | {"teams": other_team})
    assert {ask(outsider, method, path)[0] for method in METHODS if method != "OPTIONS"} - {405} == {404}
