import csv
import io
import json

import pytest

from apps.accounts.models import Role
from apps.core.zipping import zip_files
from apps.jobs.models import Job
from apps.triage.science.simulator import person_files
from tests.jobs.running import finish
from tests.triage.station import SPECTROMETER, Station, scans_of

LISTS_A1 = {"manifest.csv": b"casualty,tooth_volume_mm3\nA1,110\n"}
TEXT_SCAN = "".join(f"{330 + point / 10},{point % 7}\n" for point in range(200)).encode()


def flat(files):
    return {path.rpartition("/")[2]: content for path, content in files.items()}


def test_an_archive_becomes_a_report_worst_first(station):
    manifest = b"casualty,tooth_volume_mm3\nA1,110\nA2,110\nA3,110\nA4,110\n"
    station.upload(scans_of("A1", 0) | scans_of("A2", 4, 1) | scans_of("A3", 25, 2) | {"manifest.csv": manifest})
    report = station.report()
    assert [(tag, row["decision"]) for tag, row in report.items()] == [
        ("A3", "above_threshold"),
        ("A2", "above_threshold"),
        ("A4", "not_measured"),
        ("A1", "below_threshold"),
    ]
    assert float(report["A2"]["dose_low_gy"]) < 4 < float(report["A2"]["dose_high_gy"])
    assert "calibrated range" in report["A3"]["reasons"]
    assert "calibrated on extracted teeth only" in report["A1"]["reasons"]
    assert [report["A4"][column] for column in ("dose_gy", "dose_low_gy", "dose_high_gy")] == ["", "", ""]
    assert station.table("scans")[0].items() >= {"file": "A1/A1_001.DSC", "trace": "0", "label": "valid"}.items()


@pytest.mark.parametrize(
    ("files", "fields", "tag"),
    [
        (scans_of("A1", 0), {"casualty": "007"}, "007"),
        (flat(scans_of("A_1", 0)), {}, "A_1"),
        ({f"day 1/{path}": content for path, content in flat(scans_of("A1", 0)).items()}, {}, "A1"),
        ({f"A17/{path}": content for path, content in flat(scans_of("scan", 0)).items()}, {}, "A17"),
        ({f"site/day/B2/{path}": content for path, content in flat(scans_of("A1", 0)).items()}, {}, "B2"),
        (
            {f"A1/visit 1/{path}": content for path, content in flat(scans_of("A1", 0)).items()} | {"x.bin": b""},
            {},
            "A1",
        ),
        ({f"scans/{path}": content for path, content in flat(scans_of("A1", 0)).items()} | LISTS_A1, {}, "A1"),
        (scans_of("A1", 0, scans=1) | {"manifest (1).csv": b"file,casualty\nA1_001.DTA,Z8\n"}, {}, "Z8"),
        (scans_of("A1", 0, scans=1) | {"manifest.csv": b"file,casualty\nA1/A1_001.DSC,Z9\n"}, {}, "Z9"),
    ],
)
def test_whose_a_scan_is(uncalibrated, files, fields, tag):
    uncalibrated.upload(files, **fields)
    assert {row["casualty"] for row in uncalibrated.table("scans")} == {tag}


def test_loose_files_and_a_folder_read_like_an_archive(station):
    files = scans_of("A1", 3)
    station.upload(files)
    station.upload_loose(flat(files), casualty="loose")
    station.upload_loose(flat(files), paths=[path.replace("A1/", "batch/B1/") for path in files])
    assert len({(row["dose_gy"], row["scans_total"]) for row in station.report().values()}) == 1
    assert station.report().keys() == {"A1", "loose", "B1"}


def test_one_bad_file_fails_no_other_and_nobody_is_lost(station):
    files = scans_of("A1", 0) | {"A2/A2_1.DSC": b"nonsense", "A2/A2_1.DTA": b"", "notes/map_1.pdf": b"%PDF\0\1"}
    files["A1/A1_001.DTA"] = files["A1/A1_001.DTA"][:100]
    del files["A1/A1_002.DTA"]
    upload = station.upload_loose({"scans.zip": zip_files(files), "cut.zip": zip_files(files)[:5000]})
    rejected = {each["file"]: each["reason"] for each in upload["rejected"]}
    assert rejected.keys() == {"A1/A1_001.DSC", "A1/A1_002.DSC", "A2/A2_1.DSC", "notes/map_1.pdf", "cut.zip"}
    assert all(rejected.values())
    assert {tag: row["scans_total"] for tag, row in station.report().items()} == {"A1": "14", "A2": "0"}
    assert "A2/A2_1.DSC" in station.client.get(f"/uploads/{upload['id']}/").text


def test_a_repeated_upload_or_job_changes_nothing(station):
    files = scans_of("A1", 3) | {"manifest.csv": b"casualty,tooth_volume_mm3\nA1,110\n", "bad_1.bin": b"\0"}
    first = station.upload(files)
    station.patch(f"casualties/{station.casualty('A1')['id']}/", tooth_volume_mm3=90)
    before = station.casualty("A1"), station.history("A1"), station.table("scans")
    assert "16 already stored" in station.upload(files)["message"]
    Job.objects.filter(pk=first["job"]).update(state="failed")
    station.client.post(f"/api/v1/jobs/{first['job']}/retry/")
    station.upload({f"renamed/{path}": content for path, content in files.items()})
    assert (station.casualty("A1"), station.history("A1"), station.table("scans")) == before
    assert [each["file"] for each in station.get(f"uploads/{first['id']}/")["rejected"]] == ["bad_1.bin"]


def test_an_unknown_unit_is_asked_for_and_an_unknown_frequency_gets_no_dose(station):
    assert station.upload({"A1_1.csv": TEXT_SCAN}, state="failed")["error"]["needs"] == ["field_unit"]
    upload = station.upload({"A1_1.csv": TEXT_SCAN}, field_unit="mT")
    [scan] = station.get("scans/", upload=upload["id"])["results"]
    detail = station.get(f"scans/{scan['id']}/")
    assert (detail["frequency_ghz"], detail["label"], detail["field_mt"][0], detail["intensity"][3]) == (
        None,
        "",
        330,
        3,
    )
    assert "frequency" in str(station.casualty("A1")["reasons"])

    station.upload({"A1_1.csv": TEXT_SCAN}, field_unit="mT", frequency_ghz=9.5)
    [scan] = station.get("scans/", incident=station.incident)["results"]
    assert station.get(f"scans/{scan['id']}/")["frequency_ghz"] == 9.5


def test_the_stored_archive_comes_back_unchanged(uncalibrated):
    content = zip_files(scans_of("A1", 0))
    upload = uncalibrated.upload_loose({"scans.zip": content})
    route = f"/api/v1/uploads/{upload['id']}/archives/{upload['archives'][0]['id']}.zip"
    assert uncalibrated.client.get(route).getvalue() == content


def test_a_tag_stays_text_in_pages_and_reports(uncalibrated):
    tag = "=1+<script>alert(1)</script>"
    uncalibrated.upload(scans_of("A1", 0, scans=1), casualty=tag)
    assert list(uncalibrated.report()) == [f"'{tag}"]
    for page in (f"/incidents/{uncalibrated.incident}/", f"/casualties/{uncalibrated.casualty(tag)['id']}/"):
        assert "=1+&lt;script&gt;" in uncalibrated.client.get(page).text
        assert tag not in uncalibrated.client.get(page).text


def test_a_clinician_cannot_upload_and_an_operator_cannot_approve(uncalibrated, client_for, team):
    model = uncalibrated.calibrate()
    uncalibrated.client = client_for(team, Role.CLINICIAN)
    assert uncalibrated.post_files({"scans.zip": b""}).status_code == 403
    assert client_for(team, Role.OPERATOR).post(f"/api/v1/models/{model}/approve/").status_code == 403


def test_an_opened_incident_takes_another_teams_scans_but_shows_no_patient(station, client_for, other_team):
    patient = station.create("patients", identifier="PRIVATE-1", family_name="Test", given_name="A")
    casualty = station.create("casualties", incident=station.incident, casualty="A1", patient=patient)
    guest = Station(client_for(other_team))
    guest.incident = station.incident
    assert guest.post_files({"scans.zip": b""}).status_code == 404

    assert station.patch(f"incidents/{station.incident}/", opened_to=[other_team.pk]).status_code == 200
    assert station.get(f"uploads/{guest.upload(scans_of('B1', 0))['id']}/")["team"] == other_team.pk
    assert station.report().keys() == guest.report().keys() == {"A1", "B1"}
    assert station.report()["A1"]["patient_identifier"] == "PRIVATE-1"
    seen = [guest.client.get(page).text for page in (f"/incidents/{station.incident}/", f"/casualties/{casualty}/")]
    assert "PRIVATE-1" not in str([*seen, guest.report()])
    assert guest.patch(f"casualties/{casualty}/", patient=None).status_code == 409
    assert guest.patch(f"incidents/{station.incident}/", threshold_gy=9).status_code == 403


def test_vendor_files_come_back_as_recorded(uncalibrated, shared_data):
    folder = shared_data / "epr" / "formats"
    kinds = ("bes3t", "esp-winepr", "ascii", "not-field-sweeps")
    expected = json.loads((folder / "expected.json").read_text())["files"]
    for name, truth in expected.items():
        if not name.startswith(kinds):
            continue
        files = {path.name: path.read_bytes() for path in (folder / name).parent.glob(f"{(folder / name).stem}.*")}
        upload = uncalibrated.upload_loose(files, casualty=name, field_unit="G")
        scans = uncalibrated.get("scans/", upload=upload["id"])["results"]
        if not truth["field_sweep"]:
            assert (scans, len(upload["rejected"])) == ([], 1), name
            continue
        assert len(scans) == truth["traces"], name
        last = uncalibrated.get(f"scans/{scans[-1]['id']}/")
        assert last["intensity"][-1] == pytest.approx(truth["intensity_last"], rel=1e-6), name
        assert last["field_mt"][0] == pytest.approx(truth["field_first_mT"], abs=0.01), name


@pytest.mark.django_db(transaction=True)  # Its archives are long enough to be stored by other threads.
def test_an_instrument_from_another_simulator(uncalibrated, shared_data):
    folder = shared_data / "epr" / "second-instrument"
    uncalibrated.upload_loose({"incident.zip": (folder / "incident.zip").read_bytes()})
    model = uncalibrated.train({"calibration.zip": (folder / "calibration.zip").read_bytes()})["id"]
    finish(uncalibrated.client, uncalibrated.client.post(f"/api/v1/models/{model}/approve/"))

    def truth(name):
        return list(csv.DictReader(io.StringIO((folder / f"incident-true-{name}.csv").read_text())))

    labels = {row["file"]: row["label"] for row in uncalibrated.table("scans")}
    assert sum(labels[row["file"]] == row["label"] for row in truth("labels")) >= 0.985 * len(labels)
    report = uncalibrated.report()
    cleared = [
        float(row["dose_gy"]) for row in truth("doses") if report[row["casualty"]]["decision"] == "below_threshold"
    ]
    assert max(cleared) < 2
    assert len(cleared) > 100


def test_people_in_one_numbered_folder_stay_apart(uncalibrated):
    files = flat(scans_of("Left", 0) | scans_of("Right", 0, 1))
    uncalibrated.upload({f"day1/{path}": content for path, content in files.items()})
    assert uncalibrated.report().keys() == {"Left", "Right"}


def test_each_archive_follows_its_own_manifest(uncalibrated):
    def archive(tag, seed):
        files = flat(person_files(SPECTROMETER, "s", 0, seed, scans=1))
        return zip_files(files | {"manifest.csv": f"file,casualty\ns_001.DSC,{tag}\n".encode()})

    uncalibrated.upload_loose({"one.zip": archive("A1", 1), "two.zip": archive("A2", 2)})
    assert {tag: row["scans_total"] for tag, row in uncalibrated.report().items()} == {"A1": "1", "A2": "1"}


def test_two_manifests_that_give_a_file_to_two_people_are_both_passed_over(uncalibrated):
    manifests = {f"manifest-{tag}.csv": f"file,casualty\nA1/A1_001.DSC,{tag}\n".encode() for tag in ("B2", "C3")}
    upload = uncalibrated.upload(scans_of("A1", 0, scans=1) | manifests)
    assert "gives A1/A1_001.DSC to someone else" in upload["rejected"][0]["reason"]
    assert {tag: row["scans_total"] for tag, row in uncalibrated.report().items()} == {"A1": "1", "B2": "0", "C3": "0"}


def test_a_manifest_whose_paths_are_those_of_another_computer_says_so(uncalibrated):
    manifest = b"file,casualty\nC:\\scans\\A1_001.DSC,B2\n"
    [rejected] = uncalibrated.upload(scans_of("A1", 0, scans=1) | {"manifest.csv": manifest})["rejected"]
    assert rejected["reason"].endswith("It has C:/scans/A1_001.DSC, and the upload has A1/A1_001.DSC.")


def test_someone_with_only_half_of_each_pair_is_not_measured(uncalibrated):
    halves = {path: content for path, content in scans_of("A2", 0, 1).items() if path.endswith(".DSC")}
    uncalibrated.upload(scans_of("A1", 0) | halves)
    assert "could not be read" in uncalibrated.report()["A2"]["reasons"]


def test_pairs_that_are_split_between_uploads_are_joined(station):
    files = scans_of("A1", 4)
    first, second = ({path: files[path] for path in files if path.endswith(suffix)} for suffix in (".DTA", ".DSC"))
    early = station.upload(first)
    assert len(early["rejected"]) == 16
    assert station.upload_loose(flat(second))["rejected"] == station.get(f"uploads/{early['id']}/")["rejected"] == []
    assert station.casualty("A1").items() >= {"decision": "above_threshold", "scans_total": 16}.items()
    assert "could not be read" not in str(station.casualty("A1")["reasons"])


def test_a_manifest_whose_spreadsheet_dropped_the_leading_zeros_still_meets_its_folders(uncalibrated):
    uncalibrated.upload(scans_of("007", 0, scans=1) | {"manifest.csv": b"casualty,tooth_volume_mm3\n7,99\n"})
    assert {tag: row["tooth_volume_mm3"] for tag, row in uncalibrated.report().items()} == {"007": "99.0"}
