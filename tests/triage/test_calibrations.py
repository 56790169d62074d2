import io
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Role
from tests.driver import Driver
from tests.jobs.running import finish
from tests.triage.station import SPECTROMETER, Station, scans_of, teeth, without

RETUNED = replace(SPECTROMETER, modulation_mt=SPECTROMETER.modulation_mt * 0.7)


def teeth_without(name):
    return {"teeth.zip": without(name, teeth())}


def days_from_now(days):
    return (timezone.now() + timedelta(days=days)).isoformat()


def test_scans_wait_for_approval_and_then_get_their_dose(uncalibrated):
    model = uncalibrated.calibrate()
    uncalibrated.upload(scans_of("A1", 5))
    assert uncalibrated.casualty("A1")["decision"] == "not_measured"
    assert "no approved calibration" in uncalibrated.casualty("A1")["reasons"][0]
    assert {row["label"] for row in uncalibrated.table("scans")} == {""}

    uncalibrated.approve(model)
    assert [(each["decision"], each["calibrations"]) for each in uncalibrated.history("A1")] == [
        ("not_measured", []),
        ("above_threshold", [model]),
    ]


def test_old_scans_keep_their_calibration_until_a_period_says_otherwise(uncalibrated):
    first = uncalibrated.approve(uncalibrated.calibrate())
    uncalibrated.upload(scans_of("old", 5))
    second = uncalibrated.approve(uncalibrated.calibrate(method="svm_ga_bp"))
    uncalibrated.upload(scans_of("new", 5, 1))
    assert [uncalibrated.casualty(tag)["calibrations"] for tag in ("old", "new")] == [[first], [second]]
    assert uncalibrated.report()["new"]["method"] == "svm_ga_bp"

    finish(uncalibrated.client, uncalibrated.patch(f"calibrations/{second}/", valid_from=days_from_now(-1)))
    assert [each["calibrations"] for each in uncalibrated.history("old")] == [[first], [second]]


def test_an_ended_calibration_does_not_hand_back_to_an_older_one(station):
    second = station.approve(station.calibrate())
    finish(station.client, station.patch(f"calibrations/{second}/", valid_until=timezone.now().isoformat()))
    station.upload(scans_of("A1", 0))
    assert station.casualty("A1")["decision"] == "not_measured"
    assert "covers the time" in station.casualty("A1")["reasons"][0]


def test_scans_with_other_settings_get_no_dose_until_a_calibration_matches(station):
    station.upload(scans_of("A1", 5, spectrometer=RETUNED))
    assert station.casualty("A1")["dose_gy"] is None
    assert "modulation" in station.casualty("A1")["reasons"][0]
    station.approve(station.calibrate(RETUNED))
    assert station.casualty("A1")["dose_gy"] == pytest.approx(5, rel=0.2)


def test_a_calibration_serves_only_its_own_instrument_and_scans_can_be_sent_to_the_right_one(station):
    station.upload(scans_of("A1", 5), instrument=station.create("instruments", name="Other"))
    assert station.casualty("A1")["decision"] == "not_measured"
    station.upload(scans_of("A1", 5))
    assert station.casualty("A1").items() >= {"decision": "above_threshold", "scans_total": 16}.items()


def test_a_simulated_calibration_serves_only_drills(member):
    drill = Station(member, simulated=True)
    drill.approve(drill.calibrate(simulated=True))
    drill.upload(scans_of("A1", 5))
    assert drill.report()["A1"].items() >= {"decision": "above_threshold", "simulated": "true"}.items()
    assert "Simulated data" in member.get(f"/casualties/{drill.casualty('A1')['id']}/").text

    real = Station(member)
    real.upload(scans_of("A1", 5), instrument=drill.instrument)
    assert "only a simulated calibration" in real.casualty("A1")["reasons"][0]
    assert real.post_files({"scans.zip": b""}, simulated=True).status_code == 400


def test_retiring_withdraws_the_doses(uncalibrated):
    model = uncalibrated.approve(uncalibrated.calibrate())
    uncalibrated.upload(scans_of("A1", 0))
    finish(uncalibrated.client, uncalibrated.client.post(f"/api/v1/models/{model}/retire/"))
    assert [each["decision"] for each in uncalibrated.history("A1")] == ["below_threshold", "not_measured"]


def test_in_mouth_corrections_widen_and_shift_the_result(uncalibrated):
    model = uncalibrated.approve(uncalibrated.calibrate())
    uncalibrated.upload(scans_of("A1", 1))
    corrections = {"in_mouth_uncertainty_gy": 0.9, "background_dose_gy": 0.2}
    finish(uncalibrated.client, uncalibrated.patch(f"calibrations/{model}/", **corrections))
    before, after = uncalibrated.history("A1")
    assert after["dose_gy"] == pytest.approx(before["dose_gy"] - 0.2, abs=0.001)
    assert (before["decision"], after["decision"]) == ("below_threshold", "borderline")
    assert "extracted teeth only" in str(before["reasons"])
    assert "extracted teeth only" not in str(after["reasons"])


def test_a_calibration_without_a_manifest_is_refused_and_cannot_be_approved(uncalibrated):
    missing = "manifest.csv"
    refused = uncalibrated.train(teeth_without(missing), state="failed")
    assert refused["error"]["code"] == "refused"
    assert missing in refused["error"]["detail"]
    assert uncalibrated.client.post(f"/api/v1/models/{refused['id']}/approve/").status_code == 409
    assert missing in uncalibrated.client.get(f"/calibrations/{refused['id']}/").text


def test_without_labels_radweb_proposes_them_and_a_correction_trains_the_next_version(uncalibrated, client_for, team):
    first = uncalibrated.train(teeth_without("labels.csv"))["id"]
    route = f"calibrations/{first}/labels/"
    scans = uncalibrated.get(route)["scans"]
    with zipfile.ZipFile(io.BytesIO(teeth())) as archive:
        truth = dict(line.split(",") for line in archive.read("labels.csv").decode().splitlines()[1:])
    assert sum(scan["proposed"] == truth[scan["file"]] for scan in scans) > 0.93 * len(truth)
    assert [scan["confidence"] for scan in scans] == sorted(scan["confidence"] for scan in scans)
    assert uncalibrated.get(f"calibrations/{first}/")["labels_model_proposed"] is True
    assert "only measure agreement" in uncalibrated.client.get(f"/calibrations/{first}/").text
    assert scans[0]["file"] in uncalibrated.client.get(f"/{route}").text

    key = next(scan["key"] for scan in scans if scan["proposed"] == "valid")
    for corrections in ({"absent.DSC": "valid"}, {key: "valid"}, {key: "good"}):
        assert uncalibrated.post(route, corrections=corrections).status_code == 400
    operator = Driver(client_for(team, Role.OPERATOR))
    assert operator.post(route, corrections={key: "disturbed"}).status_code == 403

    second = uncalibrated.run(route, corrections={key: "disturbed"})["id"]
    before, after = (uncalibrated.get(f"calibrations/{model}/") for model in (first, second))
    assert (after["version"], after["upload"]) == (2, before["upload"])
    disturbed = [sum(each["metrics"]["methods"]["template_fit"]["confusion"][2]) for each in (before, after)]
    assert disturbed[1] == disturbed[0] + 1
    [corrected] = [scan for scan in uncalibrated.get(f"calibrations/{second}/labels/")["scans"] if scan["corrected_by"]]
    assert (corrected["key"], corrected["proposed"], corrected["trained_on"]) == (key, "valid", "disturbed")
    assert uncalibrated.get(route)["scans"] == scans

    uncalibrated.approve(second)
    uncalibrated.upload(scans_of("A1", 5))
    assert uncalibrated.casualty("A1")["dose_gy"] == pytest.approx(5, rel=0.2)


def test_given_labels_are_not_reviewed(uncalibrated):
    model = uncalibrated.calibrate()
    assert "model-proposed" not in uncalibrated.client.get(f"/calibrations/{model}/").text
    assert uncalibrated.post(f"calibrations/{model}/labels/", corrections={"a": "valid"}).status_code == 409


def test_a_period_must_run_forwards(uncalibrated):
    route = f"calibrations/{uncalibrated.calibrate()}/"
    response = uncalibrated.patch(route, valid_from=days_from_now(1), valid_until=days_from_now(0))
    assert list(response.json()["fields"]) == ["valid_until"]
