import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.accounts.models import AuditEntry, Role
from apps.patients import sections
from apps.patients.models import Patient
from apps.patients.services import create_patient

PATIENTS = "/api/v1/patients/"
FIELDS = {"identifier": "A-1", "family_name": "Test", "given_name": "Patient A"}


def register(client, **changes):
    return client.post(PATIENTS, FIELDS | changes, format="json")


@pytest.fixture
def patient(member):
    return create_patient(member.user, **FIELDS)


def test_registration_fills_in_defaults(member, team):
    answer = register(member)
    defaults = {"team": team.pk, "issuer": "", "birth_date": None, "sex": "unknown", "simulated": False}
    assert answer.status_code == 201
    assert answer.json().items() >= (FIELDS | defaults).items()
    assert member.get(f"{PATIENTS}{answer.json()['id']}/").json() == answer.json()
    assert AuditEntry.objects.get(action="patient.created").subject_id == answer.json()["id"]


@pytest.mark.parametrize(("given", "stored"), [("M", "male"), ("f", "female"), ("O", "other"), ("Female", "female")])
def test_sex_takes_codes_and_any_case(member, given, stored):
    assert register(member, sex=given).json()["sex"] == stored


@pytest.mark.parametrize(
    ("name", "value"),
    [("identifier", " "), ("family_name", "x" * 201), ("sex", "x"), ("sex", ["m"]), ("birth_date", "2999-01-01")],
)
def test_a_bad_field_is_named(member, name, value):
    answer = register(member, **{name: value})
    assert (answer.status_code, list(answer.json()["fields"])) == (400, [name])


def test_issuer_and_identifier_are_the_key_within_a_team(member, client_for, other_team, patient):
    repeated = register(member, given_name="Patient B")
    assert repeated.status_code == 409
    assert f"id {patient.pk}." in repeated.json()["detail"]
    assert register(client_for(other_team)).status_code == 201
    second = register(member, issuer="Hospital B").json()
    assert member.patch(f"{PATIENTS}{second['id']}/", {"issuer": ""}, format="json").status_code == 409


def test_the_team_is_asked_for_only_when_there_is_a_choice(member, other_team):
    assert register(member, team=other_team.pk).status_code == 400
    membership = other_team.memberships.create(user=member.user, role=Role.CLINICIAN)
    assert register(member, team=other_team.pk).status_code == 403
    assert register(member).status_code == 201

    membership.role = Role.OPERATOR
    membership.save()
    assert list(register(member).json()["fields"]) == ["team"]
    assert register(member, team=other_team.pk).json()["team"] == other_team.pk


@pytest.mark.parametrize("role", Role)
def test_every_role_reads_and_clinicians_only_read(client_for, team, patient, role):
    client, may_write = client_for(team, role), role != Role.CLINICIAN
    assert client.get(f"{PATIENTS}{patient.pk}/").status_code == 200
    assert ("Register a patient" in client.get("/patients/").text) == may_write
    assert register(client, identifier="B-2").status_code == (201 if may_write else 403)
    assert client.patch(f"{PATIENTS}{patient.pk}/", {"sex": "f"}).status_code == (200 if may_write else 403)


def test_a_correction_is_audited_without_its_values(member, patient):
    answer = member.patch(f"{PATIENTS}{patient.pk}/", FIELDS | {"given_name": "Patient B"})
    assert answer.json()["given_name"] == Patient.objects.get().given_name == "Patient B"
    assert AuditEntry.objects.get(action="patient.changed").details == {"fields": ["given_name"]}


def test_team_and_simulated_stay_as_registered(member, other_team, patient):
    other_team.memberships.create(user=member.user, role=Role.OPERATOR)
    answer = member.patch(f"{PATIENTS}{patient.pk}/", {"team": other_team.pk, "simulated": True})
    assert (answer.status_code, list(answer.json()["fields"])) == (400, ["team", "simulated"])


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("search=test,+a-1", ["A-1"]),
        ("search=%25", []),
        ("identifier=B-2", ["B-2"]),
        ("simulated=true", ["B-2"]),
        ("updated_since=2999-01-01T00:00:00Z", []),
    ],
)
def test_the_list_is_filtered(member, patient, query, found):
    register(member, identifier="B-2", simulated=True)
    assert [row["identifier"] for row in member.get(f"{PATIENTS}?{query}").json()["results"]] == found


@pytest.mark.parametrize("path", [PATIENTS, "/patients/"])
def test_queries_do_not_grow_with_rows(member, team, patient, path):
    with CaptureQueriesContext(connection) as few:
        member.get(path)
    expected = len(few)
    Patient.objects.bulk_create(Patient(team=team, identifier=number, family_name="Test") for number in range(60))
    with CaptureQueriesContext(connection) as many:
        member.get(path)
    assert len(many) == expected


def test_the_list_page_names_the_next_step_when_empty(member):
    assert "Register the first one" in member.get("/patients/").text


def test_a_patients_page_shows_the_sections_that_have_rows(member, patient, monkeypatch, settings, tmp_path):
    (tmp_path / "rows.html").write_text("{{ rows|join:'+' }}")
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"DIRS": [tmp_path, *settings.TEMPLATES[0]["DIRS"]]}]
    monkeypatch.setattr(sections, "_registered", {})
    sections.register("Filled section", "rows.html", lambda user, patient: [user.username, patient.identifier])
    sections.register("Empty section", "rows.html", lambda user, patient: [])

    text = member.get(f"/patients/{patient.pk}/").text

    assert f"<h2>Filled section</h2>{member.user.username}+A-1" in text
    assert "Empty section" not in text


def test_the_plus_of_a_zone_need_not_be_escaped(member):
    member.post("/api/v1/patients/", {"identifier": "1", "family_name": "Test"})
    assert len(member.get("/api/v1/patients/?updated_since=2020-01-01T00:00:00+01:00").json()["results"]) == 1
