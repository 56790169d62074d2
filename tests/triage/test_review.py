import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.accounts.models import AuditEntry, Role
from apps.triage.models import Casualty, Misfiling, Scan
from apps.triage.services.results import RECALLED
from tests.driver import Driver
from tests.triage.station import scans_of


def route(station, tag, act=""):
    return f"casualties/{station.casualty(tag)['id']}/{act and act + '/'}"


def done(response):
    assert response.status_code == 200, response.content
    return response.json()


def events(station, tag):
    return [event["text"] for event in station.get(route(station, tag, "events"))["results"]]


def listed(station, **filters):
    return [each["casualty"] for each in station.get("casualties/", **filters)["results"]]


@pytest.fixture
def operator(client_for, team):
    return Driver(client_for(team, Role.OPERATOR))


def test_relabelling_changes_the_result_and_can_be_undone(station, operator):
    station.upload(scans_of("A1", 0))
    before = station.casualty("A1")["scans_valid"]
    scan = f"scans/{station.get('scans/', label='valid')['results'][0]['id']}/"
    assert operator.patch(scan, label="disturbed").status_code == 403
    assert done(station.patch(scan, label="disturbed"))["relabelled"]
    assert station.casualty("A1")["scans_valid"] == before - 1
    done(station.patch(scan, label="valid"))
    assert station.casualty("A1")["scans_valid"] == before
    assert "from “Valid” to “Disturbed”" in events(station, "A1")[0]


def test_a_flat_line_never_becomes_valid_even_by_way_of_another_label(station):
    files = scans_of("A1", 0, scans=1)
    station.upload({name: bytes(len(data)) if name.endswith(".DTA") else data for name, data in files.items()})
    scan = f"scans/{Scan.objects.get().pk}/"
    done(station.patch(scan, label="no_signal"))
    refusal = station.patch(scan, label="valid")
    assert (refusal.status_code, "flat line" in refusal.text) == (400, True)


def test_a_scan_without_a_dose_takes_no_label(uncalibrated):
    uncalibrated.upload(scans_of("A1", 0, scans=1))
    assert uncalibrated.patch(f"scans/{Scan.objects.get().pk}/", label="valid").status_code == 409


def test_a_circumstance_recalls_a_cleared_person_and_only_a_clinician_removes_it(station, operator):
    station.upload(scans_of("A1", 0) | scans_of("B2", 0, seed=1))
    person = route(station, "A1")
    changed = done(operator.patch(person, circumstances=["crown"], minutes_to_vomiting=0, contact="<b>555</b>"))
    assert changed["decision"] == "borderline"
    for filters in ({"recalled": True}, {"vomited": True}, {"circumstance": "crown"}, {"contact": "555"}):
        assert listed(station, **filters) == ["A1"]
    assert "&lt;b&gt;555" in station.client.get(f"/incidents/{station.incident}/review/").text
    assert operator.patch(person, circumstances=["neutron"]).status_code == 403
    assert operator.patch(person, minutes_to_vomiting=None).status_code == 403
    assert operator.patch(person, circumstances=["crown", "luck"]).status_code == 400
    assert 'name="circumstances" value="crown" data-listed' in operator.client.get(f"/{person}").text

    assert done(operator.post(f"{person}acknowledge-recall/", note="Phoned"))["recalled_at"] is None
    assert done(station.patch(person, circumstances=[], minutes_to_vomiting=None))["decision"] == "below_threshold"
    assert events(station, "A1")[0].startswith(RECALLED)
    assert events(station, "A1")[2:] == [
        "Acknowledged the recall: Phoned",
        "Removed: the tooth has a crown. Removed: vomited after 0 minutes.",
    ]


def test_an_override_keeps_the_computed_decision_until_it_is_withdrawn(station, operator):
    station.upload(scans_of("A1", 0))
    override = route(station, "A1", "override")
    assert operator.post(override, decision="borderline", reason="Pale").status_code == 403
    assert station.post(override, decision="borderline", reason=" ").status_code == 400
    assert station.post(override, decision="not_measured", reason="Pale").status_code == 400
    changed = done(station.post(override, decision="above_threshold", reason="Lymphocytes are falling"))
    assert (changed["decision"], changed["computed_decision"]) == ("above_threshold", "below_threshold")
    assert listed(station, overridden=True) == listed(station, recalled=True) == ["A1"]
    assert done(station.post(route(station, "A1", "withdraw-override")))["decision"] == "below_threshold"
    assert len(events(station, "A1")) == 3
    assert "Lymphocytes" not in str(list(AuditEntry.objects.values()))


def test_a_clearance_by_override_lapses_with_a_new_circumstance(station, operator):
    station.upload(scans_of("A1", 0))
    done(station.patch(route(station, "A1"), circumstances=["filling"]))
    done(station.post(route(station, "A1", "override"), decision="below_threshold", reason="Another tooth"))
    assert done(operator.patch(route(station, "A1"), minutes_to_vomiting=40))["decision"] == "borderline"


def test_only_what_was_seen_is_signed_and_a_change_returns_it(station, operator):
    station.upload(scans_of("A1", 0))
    sign_off, seen = route(station, "A1", "sign-off"), station.casualty("A1")["updated_at"]
    assert operator.post(sign_off).status_code == 403
    signed = done(station.post(sign_off, seen=seen))
    assert (signed["review"], signed["signed_by"]) == ("signed", station.client.user.username)
    station.upload(scans_of("A1", 0, seed=1))
    assert listed(station, review="returned") == ["A1"]
    stale = {"seen": signed["updated_at"], "decision": "borderline", "reason": "Unsure"}
    assert station.post(sign_off, **stale).status_code == 409
    assert station.post(route(station, "A1", "override"), **stale).status_code == 409
    assert done(station.post(sign_off))["review"] == "signed"


def test_signing_off_an_incident_leaves_the_unseen_and_the_unmeasured(station, operator):
    station.upload(scans_of("A1", 0) | scans_of("B2", 4, seed=1) | scans_of("C3", 0, seed=2, scans=1))
    seen = station.client.get(f"/incidents/{station.incident}/review/").context["seen"].isoformat()
    station.upload(scans_of("B2", 4, seed=3))
    sign_off = f"incidents/{station.incident}/sign-off/"
    assert operator.post(sign_off).status_code == 403
    assert done(station.post(sign_off, seen=seen)) == {"signed": 1, "left": 1}
    assert events(station, "A1") == ["Signed off as below threshold."]
    assert done(station.post(sign_off)) == {"signed": 1, "left": 0}
    assert station.post(route(station, "C3", "sign-off")).status_code == 409


def test_queries_do_not_grow_with_the_people_under_review(uncalibrated):
    def queries(tags):
        now, user = timezone.now(), uncalibrated.client.user
        state = {"decision": "borderline", "review": "returned", "signed_by": user, "recalled_at": now}
        Casualty.objects.bulk_create(Casualty(incident_id=uncalibrated.incident, tag=tag, **state) for tag in tags)
        with CaptureQueriesContext(connection) as made:
            assert uncalibrated.client.get(f"/incidents/{uncalibrated.incident}/review/").status_code == 200
            uncalibrated.get("casualties/")
            done(uncalibrated.post(f"incidents/{uncalibrated.incident}/sign-off/"))
        return len(made)

    assert queries("A") == queries("BCDEFG")


def test_a_corrected_tag_is_recorded_and_renamed_in_its_twins_caution(station):
    station.upload(scans_of("A1", 0), casualty="A1")
    station.upload(scans_of("A1", 0), casualty="B2")
    assert station.post(route(station, "A1", "correct-tag"), tag="B2").status_code == 409
    done(station.post(route(station, "A1", "correct-tag"), tag="007"))
    assert events(station, "007")[-1] == "Corrected the tag from A1 to 007."
    assert "filed under 007" in str(station.casualty("B2")["reasons"])


def test_the_rightful_bearer_of_a_corrected_tag_shows_even_if_no_scan_can_be_read(station):
    station.upload(scans_of("A1", 0))
    done(station.post(route(station, "A1", "correct-tag"), tag="B2"))
    station.upload({path: content[:100] for path, content in scans_of("A1", 5, seed=1).items()})
    assert "could not be read" in station.casualty("A1")["reasons"][0]


@pytest.mark.parametrize("to", ["", "A1"])
def test_taking_copied_scans_from_a_tag_clears_their_owner_for_good(station, to):
    station.upload(scans_of("A1", 0), casualty="A1")
    mistake = station.upload(scans_of("A1", 0), casualty="B2")["id"]
    assert station.casualty("A1")["decision"] == "borderline"
    emptied = done(station.post(route(station, "B2", "move-scans"), upload=mistake, to=to))
    assert (emptied["decision"], emptied["reasons"]) == ("not_measured", ["no scans yet"])
    owner = station.casualty("A1")
    assert (owner["decision"], owner["scans_total"]) == ("below_threshold", 16)
    assert Misfiling.objects.filter(tag="B2").count() == 16


def test_scans_move_to_a_new_tag_and_back(station):
    upload = station.upload(scans_of("A1", 0))["id"]
    assert station.post(route(station, "A1", "move-scans"), upload=upload + 1).status_code == 400
    assert done(station.post(route(station, "A1", "move-scans"), upload=upload, to="B2"))["recalled_at"]
    assert station.casualty("B2")["decision"] == "below_threshold"
    done(station.post(route(station, "B2", "move-scans"), upload=upload, to="A1"))
    assert set(Misfiling.objects.values_list("tag", flat=True)) == {"B2"}


def test_a_merge_keeps_both_records_the_cautious_facts_and_recalls_the_cleared(station):
    station.upload(scans_of("A1", 0))
    done(station.patch(route(station, "A1"), contact="555", tooth_volume_mm3=100))
    done(station.post(route(station, "A1", "sign-off")))
    details = {"contact": "556", "tooth_volume_mm3": 120, "circumstances": ["neutron"], "minutes_to_vomiting": 50}
    station.create("casualties", incident=station.incident, casualty="B2", **details)
    results = len(station.history("A1")) + len(station.history("B2"))
    for wrong in ("A1", "nobody"):
        assert station.post(route(station, "A1", "merge"), into=wrong).status_code == 400

    merged = done(station.post(route(station, "A1", "merge"), into="B2"))
    expected = details | {
        "contact": "556; 555",
        "tooth_volume_mm3": 100,
        "decision": "borderline",
        "review": "returned",
    }
    assert {name: merged[name] for name in expected} == expected
    assert listed(station) == listed(station, recalled=True) == ["B2"]
    assert len(station.history("B2")) == results + 1
    assert "As A1: Signed off as below threshold." in events(station, "B2")


def test_a_merge_keeps_an_urgent_override_and_refuses_two_patients(uncalibrated):
    station = uncalibrated
    for tag in ("A1", "B2"):
        patient = station.create("patients", identifier=tag, family_name="Sample", given_name=tag)
        station.create("casualties", incident=station.incident, casualty=tag, patient=patient)
    done(station.post(route(station, "A1", "override"), decision="above_threshold", reason="Burns"))
    assert station.post(route(station, "A1", "merge"), into="B2").status_code == 409
    done(station.patch(route(station, "A1"), patient=None))
    assert done(station.post(route(station, "A1", "merge"), into="B2"))["decision"] == "above_threshold"


def test_the_record_tells_of_an_override_that_lapses_and_of_the_recall(station):
    station.upload(scans_of("A1", 0))
    done(station.post(route(station, "A1", "override"), decision="below_threshold", reason="Far away"))
    upload = station.upload(scans_of("A1", 6, seed=1))["id"]
    assert events(station, "A1")[1:] == [
        f"The override “Below threshold” lapsed. Cause: Upload {upload}.",
        f"{RECALLED} Cause: Upload {upload}.",
    ]


def test_the_record_tells_of_an_override_that_a_merge_ends(uncalibrated):
    for tag in ("A1", "B2"):
        uncalibrated.create("casualties", incident=uncalibrated.incident, casualty=tag)
    done(uncalibrated.post(route(uncalibrated, "A1", "override"), decision="below_threshold", reason="Far away"))
    done(uncalibrated.post(route(uncalibrated, "A1", "merge"), into="B2"))
    assert "The override “Below threshold” of A1 lapsed in the merge." in events(uncalibrated, "B2")


@pytest.mark.parametrize(("act", "field"), [("correct-tag", "tag"), ("merge", "into"), ("move-scans", "to")])
def test_half_of_a_pair_follows_its_owner_to_another_tag(uncalibrated, act, field):
    station, own = uncalibrated, scans_of("A1", 0, scans=2)
    late = max(path for path in own if path.endswith(".DSC"))
    upload = station.upload({path: own[path] for path in own if path != late} | scans_of("C3", 0, 2, scans=1))["id"]
    if act == "merge":
        station.create("casualties", incident=station.incident, casualty="B2")
    done(station.post(route(station, "A1", act), upload=upload, **{field: "B2"}))

    # The old tag's next bearer, whose file has the same name, must not get these intensities.
    station.upload({late: own[late]}, casualty="A1")
    station.upload({late: own[late]}, casualty="B2")
    assert sorted(scan["casualty"] for scan in station.table("scans")) == ["B2", "B2", "C3"]
