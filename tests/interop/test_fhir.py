"""Every answer is validated with fhir.resources, whose R4B models are the same as R4's for these resources."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from fhir.resources.R4B import get_fhir_model_class
from fhirpy import SyncFHIRClient
from fhirpy.base.exceptions import ResourceNotFound

from apps.accounts.models import AuditEntry, Role
from apps.accounts.services.tokens import create_token
from apps.patients.models import Patient
from apps.triage.models import Casualty, Incident
from tests.driver import Driver
from tests.triage.station import Station, scans_of

MRN = "https://hospital.example/mrn"
TEST_DATA = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}


def valid(answer, status=200):
    assert (answer.status_code, answer["Content-Type"]) == (status, "application/fhir+json; charset=utf-8"), answer.text
    body = json.loads(answer.content)
    get_fhir_model_class(body["resourceType"]).model_validate(body)
    assert not any(empty in answer.text for empty in (":null", ':""', ":[]", ":{}"))
    assert (body["resourceType"] == "OperationOutcome") == (status >= 400)
    return body


def found(client, search):
    return [int(entry["resource"]["id"]) for entry in valid(client.get(f"/fhir/{search}")).get("entry", [])]


def person(value="1", **elements):
    identifier, name = [{"system": MRN, "value": value}], [{"family": "Family", "given": ["First", "Second"]}]
    return {"resourceType": "Patient", "identifier": identifier, "name": name, **elements}


def create(client, body, condition=""):
    return client.post(
        "/fhir/Patient", json.dumps(body), content_type="application/fhir+json", HTTP_IF_NONE_EXIST=condition
    )


@pytest.fixture
def incident(team):
    return Incident.objects.create(team=team, name="Harbour")


def test_metadata_is_open_and_every_parameter_that_it_lists_works(client, member):
    examples = {"token": "1", "string": "a", "date": "ge2020", "reference": "Patient/1"}
    resources = valid(client.get("/fhir/metadata"))["rest"][0]["resource"]
    assert [each["type"] for each in resources] == ["Patient", "Observation", "DiagnosticReport"]
    for each in resources:
        query = "&".join(f"{parameter['name']}={examples[parameter['type']]}" for parameter in each["searchParam"])
        assert found(member, f"{each['type']}?{query}") == []
    assert valid(client.get("/fhir/Patient"), 401)["issue"][0]["code"] == "login"


def test_a_stock_client_registers_searches_and_pages(live_server, member, incident):
    fhir = SyncFHIRClient(f"{live_server.url}/fhir", authorization=f"Bearer {create_token(member.user, 'FHIR')[1]}")
    same = fhir.resources("Patient").search(identifier=f"{MRN}|1")
    patient, is_new = same.get_or_create(fhir.resource("Patient", **person(gender="female", birthDate="1980-02-03")))
    again, is_new_again = same.get_or_create(fhir.resource("Patient", **person()))
    assert (is_new, is_new_again, again.id, again.birthDate) == (True, False, patient.id, "1980-02-03")

    casualties = [incident.casualties.create(tag=f"T{number}") for number in range(5)]
    Driver(member).patch(f"casualties/{casualties[2].pk}/", patient=int(patient.id))
    observations = fhir.resources("Observation")
    assert [int(each.id) for each in observations.limit(2).fetch_all()] == [each.pk for each in casualties]
    assert observations.count() == 5
    report = fhir.resources("DiagnosticReport").search(patient=patient).get()
    assert report.result[0].to_resource().subject.to_resource().name[0].given == ["First", "Second"]
    with pytest.raises(ResourceNotFound):
        fhir.reference("Patient", "0").to_resource()


def test_a_dose_from_upload_to_amendment(member):
    station = Station(member)
    station.approve(station.calibrate())
    station.upload(scans_of("A", 6))
    casualty = station.casualty("A")

    def read(kind="Observation"):
        return valid(member.get(f"/fhir/{kind}/{casualty['id']}"))

    observation = read()
    gray = {"unit": "Gy", "system": "http://unitsofmeasure.org", "code": "Gy"}
    assert observation["valueQuantity"] == {"value": casualty["dose_gy"], **gray}
    interval = observation["component"][0]["valueRange"]
    assert (interval["low"]["value"], interval["high"]["value"]) == (casualty["dose_low_gy"], casualty["dose_high_gy"])
    assert [each["code"] for each in observation["interpretation"][0]["coding"]] == ["POS", "above_threshold"]
    assert observation["device"]["display"] == "Spectrometer"
    assert observation["subject"]["identifier"] == {"system": f"urn:radweb:incident:{station.incident}", "value": "A"}
    assert observation["code"]["text"] == "Absorbed dose in tooth enamel"
    assert "effectiveDateTime" in observation
    assert "security" not in observation["meta"]
    assert f"Tooth-enamel dose {casualty['dose_gy']:.2f} Gy" in read("DiagnosticReport")["conclusion"]

    statuses = [observation["status"]]
    for act, fields in [
        ("sign-off", {}),
        ("override", {"decision": "borderline", "reason": "Crown"}),
        ("sign-off", {}),
    ]:
        assert station.post(f"casualties/{casualty['id']}/{act}/", **fields).status_code == 200
        statuses.append(read()["status"])
    assert statuses == ["preliminary", "final", "amended", "amended"]
    assert read()["interpretation"][0]["coding"][0]["code"] == "E"


def test_not_measured_has_no_value_and_a_drill_is_test_data(member, team, incident):
    real = incident.casualties.create(tag="A")
    drilled = Incident.objects.create(team=team, name="Drill", simulated=True).casualties.create(tag="A")
    observation = valid(member.get(f"/fhir/Observation/{drilled.pk}"))
    assert observation["dataAbsentReason"]["coding"][0]["code"] == "not-performed"
    scanned = incident.casualties.create(tag="B", scans_total=3)
    assert (
        valid(member.get(f"/fhir/Observation/{scanned.pk}"))["dataAbsentReason"]["coding"][0]["code"] == "temp-unknown"
    )
    scanned.delete()
    assert not {"valueQuantity", "component", "interpretation"} & observation.keys()
    assert observation["meta"]["security"][0].items() >= TEST_DATA.items()
    assert found(member, "DiagnosticReport?_security=HTEST") == [drilled.pk]
    assert found(member, "DiagnosticReport?_security:not=HTEST") == [real.pk]
    assert found(member, f"Observation?identifier=urn:radweb:incident:{incident.pk}|A") == [real.pk]
    valid(create(member, person(meta={"security": [TEST_DATA]})), 201)
    assert Patient.objects.get().simulated


def test_a_shared_incident_reveals_no_patient_of_another_team(member, client_for, team, other_team, incident):
    patient = valid(create(member, person()), 201)["id"]
    casualty = incident.casualties.create(tag="A", patient_id=patient)
    incident.opened_to.add(other_team)
    guest = client_for(other_team)
    for search in (f"patient={patient}", f"subject=Patient/{patient}", f"patient.identifier={MRN}|1"):
        assert (found(member, f"Observation?{search}"), found(guest, f"Observation?{search}")) == ([casualty.pk], [])
    assert found(guest, "Observation?subject:identifier=A") == [casualty.pk]
    for kind in ("Observation", "DiagnosticReport"):
        assert "Patient/" not in str(valid(guest.get(f"/fhir/{kind}/{casualty.pk}")))
    valid(guest.get(f"/fhir/Patient/{patient}"), 404)
    entry = AuditEntry.objects.filter(user=guest.user, action="exported").last()
    assert (entry.team, entry.details) == (team, {"fhir": "DiagnosticReport", "ids": [casualty.pk]})


def test_conditional_create(member, client_for, team):
    two_keys = person(identifier=[{"system": "urn:oid:1.2.3", "value": "9"}, {"system": MRN, "value": "1"}])
    first, repeat = (create(member, two_keys, f"identifier={MRN}|1") for _ in range(2))
    assert valid(first, 201) == valid(repeat, 200)
    assert first["Location"].endswith(f"/fhir/Patient/{Patient.objects.get(issuer=MRN).pk}")
    valid(create(member, person()), 409)
    valid(create(member, person("2")), 201)
    valid(create(member, person("3"), "family=fam"), 412)
    valid(create(member, person("3"), "telecom=1"), 400)
    valid(create(client_for(team, Role.CLINICIAN), person("3")), 403)
    for bad in ([], person(name=[]), person(gender="x"), person(birthDate="1980"), person(resourceType="Group")):
        valid(create(member, bad), 400)
    assert Patient.objects.count() == 2


def test_searching_patients(member, team, settings):
    settings.TIME_ZONE = "UTC"
    plain = Patient.objects.create(team=team, identifier="7", family_name="Plain", birth_date="1980-12-31").pk
    issued = Patient.objects.create(team=team, issuer="Ward 5", identifier="7,|", family_name="Issued").pk
    Patient.objects.filter(pk=plain).update(updated_at="2020-02-29T10:00:00.5Z")
    for search, expected in {
        "identifier=7": [plain],
        "identifier=|7": [plain],
        r"identifier=urn:radweb:issuer:Ward%25205|7\,\|": [issued],
        "identifier=urn:radweb:issuer:Ward%25205|,7": [plain, issued],
        "birthdate=1980-12": [plain],
        "birthdate=gt1980-12-31": [],
        "_lastUpdated=2020": [plain],
        "_lastUpdated=gt2020-02": [issued],
        "_lastUpdated=ge2020-02-29&_lastUpdated=le2020-02-29": [plain],
        "_lastUpdated=2020-02-29T12:00:00+02:00": [plain],
        "_lastUpdated=lt2020-02-29T10:00:00.5Z": [],
        f"_lastUpdated=gt{timezone.now() + timedelta(days=1):%Y-%m-%d}": [],
    }.items():
        assert found(member, f"Patient?{search}") == expected, search
    posted = member.post("/fhir/Patient/_search", "name=iss", content_type="application/x-www-form-urlencoded")
    assert valid(posted)["total"] == 1


def test_refusals_are_operation_outcomes(member):
    for path, status in {
        "Patient?colour=red": 400,
        "Patient?identifier=": 400,
        "Patient?_count=-1": 400,
        "Patient?_lastUpdated=2020-13": 400,
        "Patient?_lastUpdated=9999": 400,
        "Patient?_format=xml": 406,
        "Patient/abc": 404,
        "Encounter": 404,
    }.items():
        valid(member.get(f"/fhir/{path}"), status)
    valid(member.post("/fhir/Observation"), 405)


def test_a_longer_page_takes_no_more_queries(member, incident):
    Casualty.objects.bulk_create(Casualty(incident=incident, tag=number, calibrations=[number]) for number in range(30))
    found(member, "Observation?_count=1")
    counts = []
    for size in (2, 30):
        with CaptureQueriesContext(connection) as queries:
            assert len(found(member, f"Observation?_count={size}")) == size
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(("start", "matches"), [("mul", 1), ("M%C3%9CLL", 1), ("m_l", 0), ("%25", 0), ("ull", 0)])
def test_a_name_is_found_whatever_its_accents(member, team, start, matches):
    Patient.objects.create(team=team, identifier="1", family_name="Müller")
    assert valid(member.get(f"/fhir/Patient?family={start}"))["total"] == matches
