"""What the pages offer to whom, and where they lead."""

import re

import pytest
from django.test import Client

from apps.accounts.models import Role
from apps.jobs.models import Job
from apps.patients.services import create_patient
from apps.triage.models import Casualty, Incident, Review, ScanUpload
from tests.test_routes import ROUTES, address, ask, one_of_everything, samples  # noqa: F401

PAGES = [route for route in ROUTES if not route.startswith(("/api/", "/fhir/", "/dicomweb/", "/sign-"))]
FORM = re.compile(r'data-api="([^"]+)"(?: data-method="(\w+)")?')
LINK = re.compile(r'<a [^>]*href="(/(?!api/|static/)[^"#?]*)')


@pytest.mark.parametrize("role", Role)
def test_no_page_offers_a_link_or_a_button_that_the_role_is_refused(client_for, team, samples, role):  # noqa: F811
    Job.objects.update(state="failed")
    client = client_for(team, role)
    pages = "".join(client.get(address(route, samples)).text for route in PAGES)

    offers = {(method or "POST", path) for path, method in FORM.findall(pages)}
    offers |= {("GET", path) for path in LINK.findall(pages)}

    assert ("POST", "/api/v1/incidents/") in offers
    assert [offer for offer in offers if ask(client, *offer)[0] == 403] == []


def test_a_merged_casualtys_address_leads_to_who_holds_their_scans_now(member, team, client_for, other_team):
    incident = Incident.objects.create(team=team, name="Drill")
    first, second, last = (incident.casualties.create(tag=tag) for tag in "ABC")
    for gone, kept in ((first, second), (second, last)):
        assert member.post(f"/api/v1/casualties/{gone.pk}/merge/", {"into": kept.tag}).status_code == 200

    page = member.get(first.get_absolute_url(), follow=True)

    assert page.redirect_chain == [(last.get_absolute_url(), 302)]
    assert "has been merged into this one" in page.text
    assert client_for(other_team).get(first.get_absolute_url()).status_code == 404


def test_a_merged_patients_address_leads_to_the_record_that_was_kept(member):
    gone, kept = (create_patient(member.user, identifier=identifier, family_name="Test") for identifier in "AB")
    member.post(f"/api/v1/patients/{gone.pk}/merge/", {"into": kept.pk})

    assert member.get(f"/patients/{gone.pk}/")["Location"] == f"/patients/{kept.pk}/"


def test_the_board_can_show_only_the_unsigned(member, team):
    incident = Incident.objects.create(team=team, name="Drill")
    for review in Review:
        incident.casualties.create(tag=review.value, decision="borderline", review=review)

    page = member.get(f"{incident.get_absolute_url()}?decision=borderline&unsigned").context["page"]

    assert {casualty.tag for casualty in page} == {"pending", "returned"}


def test_the_list_of_incidents_counts_each_ones_people(member, team):
    empty, busy = (Incident.objects.create(team=team, name=name) for name in ("Empty", "Busy"))
    for tag, decision in enumerate(["above_threshold", "borderline", "above_threshold"]):
        busy.casualties.create(tag=tag, decision=decision)

    assert member.get("/incidents/").context["rows"] == [(busy, 3, 2), (empty, 0, 0)]


def test_a_stations_card_is_red_for_someone_above_the_threshold(member, samples):  # noqa: F811
    ScanUpload.objects.update(job=None)
    Casualty.objects.update(decision="above_threshold", computed_decision="above_threshold")

    card = member.get(f"/incidents/{samples['incidents'].pk}/station/?upload={samples['uploads'].pk}").text

    assert "Enough" in card and 'class="card verdict tone above_threshold"' in card


@pytest.mark.django_db
def test_an_expired_form_gets_a_page_that_says_so():
    answer = Client(enforce_csrf_checks=True).post("/sign-in/", {"username": "admin", "password": "any"})

    assert answer.status_code == 403 and "This form has expired" in answer.text
