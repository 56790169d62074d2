import io
import re

import pytest
from django.contrib.staticfiles import finders
from django.core.management import call_command
from rest_framework.test import APIClient

from apps.patients.models import Patient

PATIENTS = "/api/v1/patients/"
HUGE = 10**30


def refusal(answer):
    body = answer.json()
    assert {name: type(value) for name, value in body.items()} == {"code": str, "detail": str, "fields": dict}
    assert body["detail"]
    return answer.status_code, body["code"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        pytest.param(b"{", "parse_error", id="malformed"),
        pytest.param(b"\xff\xfe", "parse_error", id="not text"),
        pytest.param(b"[" * 100_000, "parse_error", id="nested"),
        pytest.param(b'{"team": NaN}', "parse_error", id="not a number"),
        pytest.param(b"[]", "invalid", id="list"),
        pytest.param(b"null", "invalid", id="null"),
        pytest.param(rb'{"identifier": "a\u0000", "family_name": "Test"}', "invalid", id="null character"),
        pytest.param(rb'{"identifier": "\ud800", "family_name": "Test"}', "invalid", id="lone surrogate"),
        pytest.param(rb'{"identifier": "a", "family_name": "Test", "sex": "\ud800"}', "invalid", id="echoed surrogate"),
        pytest.param(b'{"identifier": "a", "family_name": "Test", "team": %d}' % HUGE, "invalid", id="huge id"),
        pytest.param(b'{"identifier": "a", "family_name": "Test", "team": {}}', "invalid", id="object as id"),
    ],
)
def test_a_bad_body_is_refused_in_the_one_shape(member, body, code):
    assert refusal(member.post(PATIENTS, body, content_type="application/json")) == (400, code)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f"{PATIENTS}{HUGE}/", (404, "not_found")),
        (f"{PATIENTS}word/", (404, "not_found")),
        (f"{PATIENTS}?cursor=word", (404, "not_found")),
        (f"{PATIENTS}?cursor=cD13b3Jk", (404, "not_found")),
        (f"{PATIENTS}?team=word", (400, "invalid")),
        (f"{PATIENTS}?search=%00", (400, "invalid")),
        ("/api/v1/nothing/", (404, "not_found")),
    ],
)
def test_a_bad_address_is_refused_in_the_one_shape(member, path, expected):
    assert refusal(member.get(path)) == expected


def test_other_refusals_have_the_shape_too(member, client):
    assert refusal(client.get(PATIENTS)) == (401, "not_authenticated")
    assert refusal(member.delete(PATIENTS)) == (405, "method_not_allowed")
    assert refusal(member.post(PATIENTS, "text", content_type="text/plain")) == (415, "unsupported_media_type")


def test_a_cookie_alone_changes_nothing(member):
    other_site = APIClient(enforce_csrf_checks=True)
    other_site.cookies = member.cookies
    assert refusal(other_site.post(PATIENTS, {"identifier": "a", "family_name": "Test"})) == (403, "permission_denied")


def test_following_next_gives_every_row_once(member, team):
    rows = Patient.objects.bulk_create(Patient(team=team, identifier=number, family_name="Test") for number in range(5))
    seen, address = [], f"{PATIENTS}?page_size=2"
    while address:
        page = member.get(address).json()
        seen, address = seen + [row["id"] for row in page["results"]], page["next"]
    assert seen == [row.pk for row in rows]


def test_the_schema_is_valid_and_generates_without_warnings():
    schema = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=schema)
    assert "scheme: bearer" in schema.getvalue()


def test_the_schemas_page_names_only_files_of_this_host(member):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', member.get("/api/v1/docs/").text)
    static = [address.removeprefix("/static/") for address in addresses if address.startswith("/static/")]
    assert static
    assert all(re.match("/(?!/)|#", address) for address in addresses)
    assert [name for name in static if not finders.find(name)] == []
