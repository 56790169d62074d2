import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.triage.science.simulator import INSTRUMENTS
from tests.jobs.running import finish
from tests.triage.station import scans_of


def test_more_scans_update_the_result_and_the_earlier_one_stays(station):
    station.upload(scans_of("A1", 0, scans=1))
    station.upload(scans_of("A1", 0, seed=1))
    assert [(each["decision"], each["scans_total"]) for each in station.history("A1")] == [
        ("not_measured", 1),
        ("below_threshold", 17),
    ]


def test_a_corrected_volume_rescales_the_dose(station):
    station.upload(scans_of("A1", 4))
    route = f"casualties/{station.casualty('A1')['id']}/"
    assert "volume" in str(station.casualty("A1")["reasons"])
    given = station.patch(route, tooth_volume_mm3=110).json()
    assert "volume" not in str(given["reasons"])
    assert station.patch(route, tooth_volume_mm3=88).json()["dose_gy"] == pytest.approx(
        given["dose_gy"] * 1.25, rel=0.01
    )
    assert [each["tooth_volume_mm3"] for each in station.history("A1")] == [None, 110, 88]


@pytest.mark.parametrize("volume", [0, -3, "nan", "inf", "much"])
def test_an_impossible_volume_is_refused(uncalibrated, volume):
    casualty = uncalibrated.create("casualties", incident=uncalibrated.incident, casualty="A1")
    assert uncalibrated.patch(f"casualties/{casualty}/", tooth_volume_mm3=volume).status_code == 400


def test_two_people_under_one_tag_are_not_cleared(station):
    station.upload(scans_of("A1", 0, scans=60))
    station.upload(scans_of("A1", 3, seed=1, scans=8))
    assert station.casualty("A1")["decision"] in ("borderline", "above_threshold")
    assert "disagree" in str(station.casualty("A1")["reasons"])


def test_instruments_are_estimated_apart_and_then_combined(station):
    station.upload(scans_of("A1", 4))
    station.instrument = station.create("instruments", name="Second")
    station.approve(station.calibrate(INSTRUMENTS[1]))
    station.upload(scans_of("A1", 4, seed=1, spectrometer=INSTRUMENTS[1]))
    casualty = station.casualty("A1")
    assert casualty["dose_gy"] == pytest.approx(4, rel=0.15)
    assert len(casualty["calibrations"]) == 2
    assert station.client.get(f"/casualties/{casualty['id']}/").text.count("good scans, with its fit") == 2


def test_a_new_threshold_decides_everyone_again(station):
    station.upload(scans_of("A1", 1) | {"manifest.csv": b"casualty,tooth_volume_mm3\nA1,110\n"})
    finish(station.client, station.patch(f"incidents/{station.incident}/", threshold_gy=0.5))
    assert [(each["threshold_gy"], each["decision"]) for each in station.history("A1")] == [
        (2, "below_threshold"),
        (0.5, "above_threshold"),
    ]


def test_updated_since_lists_only_what_changed(station):
    station.upload(scans_of("A1", 0) | scans_of("A2", 0, 1))
    moment = timezone.now().isoformat()
    station.upload(scans_of("A1", 0) | scans_of("A2", 0, 2))
    changed = station.get("casualties/", incident=station.incident, updated_since=moment)["results"]
    assert [each["casualty"] for each in changed] == ["A2"]


def test_the_board_searches_filters_and_sends_nothing_when_nothing_changed(station):
    station.upload(scans_of("A1", 0) | scans_of("B2", 5, 1))
    board = f"/incidents/{station.incident}/"

    def listed(**query):
        return [casualty.tag for casualty in station.client.get(board, query).context["page"]]

    assert (listed(), listed(q="a1"), listed(decision="above_threshold")) == (["B2", "A1"], ["A1"], ["B2"])
    seen = {"seen": station.client.get(board).context["version"]}
    assert station.client.get(board, seen, headers={"HX-Request": "true"}).status_code == 204
    station.upload(scans_of("A1", 0, 2))
    assert station.client.get(board, seen, headers={"HX-Request": "true"}).status_code == 200


@pytest.mark.parametrize(
    "route", ["/incidents/{}/", "/api/v1/casualties/", "/api/v1/scans/", "/api/v1/incidents/{}/report.csv"]
)
def test_queries_do_not_grow_with_people(station, route):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            station.client.get(route.format(station.incident)).getvalue()
        return len(captured)

    station.upload(scans_of("A0", 1, scans=6))
    few = queries()
    for number in range(1, 4):
        station.upload(scans_of(f"A{number}", 1, number, scans=6))
    assert queries() == few


def decisions(station, tag):
    return [each["decision"] for each in station.history(tag)]


def test_a_later_visit_without_a_dose_withholds_a_clearance_until_it_is_repeated(station):
    station.upload(scans_of("A1", 0))
    station.upload(scans_of("A1", 9, 1), instrument=station.create("instruments", name="Uncalibrated"))
    station.upload(scans_of("A1", 0, 2))
    assert decisions(station, "A1") == ["below_threshold", "borderline", "below_threshold"]


def test_a_later_visit_that_cannot_be_read_withholds_a_clearance_until_it_is_repeated(station):
    station.upload(scans_of("A1", 0))
    station.upload({path: content[:500] for path, content in scans_of("A1", 9, 1).items()})
    station.upload(scans_of("A1", 0, 2))
    assert decisions(station, "A1") == ["below_threshold", "borderline", "below_threshold"]


def test_the_same_scans_under_two_tags_clear_neither(station):
    station.upload(scans_of("A1", 0))
    station.upload(scans_of("A1", 0), casualty="B2")
    assert (decisions(station, "A1"), decisions(station, "B2")) == (["below_threshold", "borderline"], ["borderline"])
    assert "filed under B2" in station.report()["A1"]["reasons"]


def test_a_manifest_corrects_a_manifest_but_not_a_volume_set_by_hand(uncalibrated):
    def send(volume):
        upload = uncalibrated.upload({"manifest.csv": f"casualty,tooth_volume_mm3\nA1,{volume}\n".encode()})
        return uncalibrated.casualty("A1")["tooth_volume_mm3"], len(upload["rejected"])

    assert [send(volume) for volume in (60, 140, 60)] == [(60, 0), (140, 0), (140, 1)]
    uncalibrated.patch(f"casualties/{uncalibrated.casualty('A1')['id']}/", tooth_volume_mm3=70)
    assert send(150) == (70, 1)


def test_the_job_that_applies_a_threshold_cannot_be_cancelled(uncalibrated):
    job = uncalibrated.patch(f"incidents/{uncalibrated.incident}/", threshold_gy=1).json()["job"]
    assert uncalibrated.client.post(f"/api/v1/jobs/{job}/cancel/").status_code == 409


def test_updated_since_takes_a_zone_that_was_not_escaped(member):
    assert member.get("/api/v1/casualties/?updated_since=2027-01-02T10:00:00.5+00:00").status_code == 200


def test_one_scan_does_not_make_up_for_an_unreadable_visit_and_a_repeat_undoes_nothing(station):
    unreadable = {"A1/A1_1.csv": b"\0cut"}
    for files in (scans_of("A1", 0), unreadable, scans_of("A1", 0, 1, scans=1)):
        station.upload(files)
    assert station.casualty("A1")["decision"] == "borderline"
    for files in (scans_of("A1", 0, 2), unreadable):
        station.upload(files)
    assert station.casualty("A1")["decision"] == "below_threshold"


def test_scans_sent_again_for_another_instrument_withhold_a_clearance(station):
    station.upload(scans_of("A1", 0))
    station.upload(scans_of("A1", 0), instrument=station.create("instruments", name="Uncalibrated"))
    assert decisions(station, "A1") == ["below_threshold", "borderline"]


def test_a_clearance_by_override_lapses_at_a_new_doubt_of_the_same_dose(station):
    station.upload(scans_of("A1", 1.8))
    assert (
        station.post(
            f"casualties/{station.casualty('A1')['id']}/override/", decision="below_threshold", reason="Seen"
        ).status_code
        == 200
    )
    station.upload(scans_of("A1", 1.8), casualty="B2")
    assert decisions(station, "A1")[-2:] == ["below_threshold", "borderline"]


def test_a_signed_result_that_moves_to_another_patient_returns_for_review(station):
    station.upload(scans_of("A1", 0))
    route = f"casualties/{station.casualty('A1')['id']}/"
    first, second = (station.create("patients", identifier=name, family_name="Test") for name in ("P1", "P2"))
    station.post(f"{route}sign-off/")
    assert [station.patch(route, patient=each).json()["review"] for each in (first, second)] == ["signed", "returned"]


def test_fhir_gives_no_interpretation_until_a_new_threshold_has_been_applied(station):
    station.upload(scans_of("A1", 1))
    observation = f"/fhir/Observation/{station.casualty('A1')['id']}"
    assert "interpretation" in station.client.get(observation).json()
    station.patch(f"incidents/{station.incident}/", threshold_gy=0.5)
    assert "interpretation" not in station.client.get(observation).json()
