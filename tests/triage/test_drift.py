import pytest

from apps.accounts.models import AuditEntry, Role
from apps.core.zipping import zip_files
from apps.jobs import runner
from tests.driver import Driver
from tests.jobs.running import finish
from tests.triage.station import scans_of


def check(station, dose_gy, seed, state="succeeded", scans=16):
    files = {"reference.zip": zip_files(scans_of("R", dose_gy, seed, scans))}
    return station.run(f"instruments/{station.instrument}/reference-checks/", files, state)


def verdicts(station):
    return [
        each["in_control"] for each in station.get(f"instruments/{station.instrument}/reference-checks/")["results"]
    ]


def decisions(station):
    return {tag: row["decision"] for tag, row in station.report().items()}


def test_drift_withholds_clearances_between_the_good_checks_around_it(station):
    station.upload(scans_of("before", 0, 1))
    check(station, 8, 2)
    assert station.get(f"instruments/{station.instrument}/")["reference_dose_gy"] == pytest.approx(8, rel=0.1)
    station.upload(scans_of("unnoticed", 0, 3) | scans_of("high", 6, 4))
    check(station, 5, 5)
    assert "is out of control" in station.client.get(f"/instruments/{station.instrument}/").text
    station.upload(scans_of("during", 0, 6))
    check(station, 8, 7)
    station.upload(scans_of("after", 0, 8))

    assert verdicts(station) == [True, False, True]
    assert decisions(station) == {
        **dict.fromkeys(["before", "after"], "below_threshold"),
        **dict.fromkeys(["unnoticed", "during"], "borderline"),
        "high": "above_threshold",
    }
    assert "drifted" in station.casualty("unnoticed")["reasons"][0]
    assert "is out of control" not in station.client.get(f"/instruments/{station.instrument}/").text
    station.upload(scans_of("during", 0, 9))
    assert decisions(station)["during"] == "below_threshold"


def test_a_good_check_that_arrives_late_ends_the_doubt_on_scans_taken_after_it(station):
    check(station, 8, 1)
    check(station, 5, 2)
    files = {"reference.zip": zip_files(scans_of("R", 8, 3))}
    queued = station.post(f"instruments/{station.instrument}/reference-checks/", files)
    assert station.post(f"jobs/{queued.json()['job']}/cancel/").status_code == 409
    runner.run(station.post_files({"scans.zip": zip_files(scans_of("A1", 0, 4))}).json()["job"])
    finish(station.client, queued)
    assert [each["decision"] for each in station.history("A1")] == ["borderline", "below_threshold"]


def test_the_doubt_stays_unless_the_sound_scans_clear_the_person_by_themselves(station):
    check(station, 8, 1)
    check(station, 5, 2)
    station.upload(scans_of("A1", 1.15, 3, scans=24))
    check(station, 8, 4)
    station.upload(scans_of("A1", 1.65, 5, scans=14))
    assert decisions(station)["A1"] == "borderline"
    assert "drifted" in str(station.casualty("A1")["reasons"])


def test_a_reference_that_cannot_be_measured_is_refused_and_ends_no_doubt(station):
    assert "1 Gy or more" in check(station, 0, 1, "failed")["error"]["detail"]
    check(station, 8, 2)
    check(station, 5, 3)
    assert "valid scans needed" in check(station, 8, 4, "failed", scans=3)["error"]["detail"]
    assert "already served" in check(station, 8, 2, "failed")["error"]["detail"]
    station.patch(f"instruments/{station.instrument}/", drift_limit=0.01, reference_dose_gy=1)
    assert "too much to judge" in check(station, 1, 5, "failed")["error"]["detail"]
    route = f"instruments/{station.instrument}/reference-checks/"
    assert station.run(route, {"R_1.DSC": b"cut short"}, "failed")["error"]["code"] == "refused"

    assert verdicts(station) == [None, True, False, None, None, None, None]
    station.upload(scans_of("A1", 0, 6))
    assert decisions(station) == {"A1": "borderline"}


def test_a_check_needs_a_calibration_real_scans_and_the_right_role(uncalibrated, client_for, team):
    assert "no approved calibration" in check(uncalibrated, 8, 1, "failed")["error"]["detail"]
    route, files = f"instruments/{uncalibrated.instrument}/reference-checks/", {"R_1.DSC": b""}
    assert uncalibrated.post(route, files, simulated=True).status_code == 400
    assert Driver(client_for(team, Role.CLINICIAN)).post(route, files).status_code == 403
    operator = Driver(client_for(team, Role.OPERATOR))
    assert operator.post(route, files).status_code == 202
    assert operator.patch(f"instruments/{uncalibrated.instrument}/", drift_limit=0.5).status_code == 403


def withdraw(station, sent):
    station.run(f"reference-checks/{sent['id']}/withdraw/", reason="The <wrong> tooth")


def test_withdrawing_a_check_undoes_the_doubt_that_it_ended_or_started(station, client_for, team):
    check(station, 8, 1)
    failed, passed = check(station, 5, 2), check(station, 8, 3)
    station.upload(scans_of("A1", 0, 4))
    route = f"reference-checks/{passed['id']}/withdraw/"
    assert Driver(client_for(team, Role.OPERATOR)).post(route, reason="Wrong").status_code == 403
    assert station.post(route, reason=" ").status_code == 400

    withdraw(station, passed)
    assert (decisions(station), bool(station.casualty("A1")["recalled_at"])) == ({"A1": "borderline"}, True)
    page = station.client.get(f"/instruments/{station.instrument}/").text
    assert "is out of control" in page
    assert "The &lt;wrong&gt; tooth" in page
    assert station.post(route, reason="Again").status_code == 409

    withdraw(station, failed)
    assert decisions(station) == {"A1": "below_threshold"}
    assert {entry.subject_id for entry in AuditEntry.objects.filter(action="withdrew")} == {failed["id"], passed["id"]}


def test_when_the_check_that_set_the_reference_is_withdrawn_the_next_one_sets_it(station):
    def reference_gy():
        return station.get(f"instruments/{station.instrument}/")["reference_dose_gy"]

    withdraw(station, check(station, 3, 1))
    assert reference_gy() is None
    wrong_tooth = check(station, 5, 2)
    check(station, 8, 3)
    check(station, 5, 4)
    assert verdicts(station)[2:] == [False, True]
    withdraw(station, wrong_tooth)
    assert verdicts(station)[2:] == [True, False]
    assert reference_gy() == pytest.approx(8, rel=0.1)
