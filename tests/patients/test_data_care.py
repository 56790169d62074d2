import io
import json
import zipfile

import pytest
from django.db import connection

from apps.accounts.models import AuditEntry, Role
from apps.core.zipping import zip_files
from apps.jobs.models import Job
from apps.patients import erasing
from apps.patients.mentions import Mentions
from apps.patients.packing import zip_chunks
from apps.triage.models import Scan, ScanUpload
from apps.triage.science.manifest import read_manifest
from apps.triage.services.census import census_of
from apps.triage.services.patient_data.tables import _workbook, without_person
from apps.triage.services.planning import plan
from apps.triage.services.recordings import spectra_of
from apps.uploads import blobs
from apps.uploads.models import Blob
from tests.driver import Driver
from tests.imaging.department import files_of_head, head
from tests.imaging.dicom_files import mr_series
from tests.jobs.running import run_queued_jobs
from tests.respiration.clinic import breathing
from tests.samples import one_of_everything  # noqa: F401
from tests.triage.station import Station, scans_of

TAG, OLD_TAG, IDENTIFIER, FAMILY = "GONE-17", "GONE-71", "ID-GONE-4711", "Goneworth"
THEIR_SCANS, OTHER_SCANS = scans_of(TAG, 4, seed=1, scans=4), scans_of("STAYS-2", 1, seed=2, scans=4)
SHARED = THEIR_SCANS | OTHER_SCANS | {"manifest.csv": f"casualty,tooth_volume_mm3\n{TAG},301\nSTAYS-2,302\n".encode()}
THEIR_SWEEPS = [content for path, content in THEIR_SCANS.items() if path.endswith(".DTA")]


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def opened(content):
    yield content
    if content.startswith(b"PK\3\4") and zipfile.is_zipfile(io.BytesIO(content)):
        for member in unzipped(content).values():
            yield from opened(member)


def places_holding(*needles):
    """The tables and blobs in which any of these occurs, as text or as bytes."""
    needles = [needle.encode() if isinstance(needle, str) else needle for needle in needles]
    found = {
        f"blob {blob.pk}"
        for blob in Blob.objects.all()
        for content in opened(blobs.read(blob))
        if any(needle in content for needle in needles)
    }
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT each::text FROM "{table}" AS each')
            text = "".join(row for (row,) in cursor.fetchall()).encode()
            if any(needle in text or needle.hex().encode() in text for needle in needles):
                found.add(table)
    return found


def dicom(identifier, name, **attributes):
    files = mr_series(head().t1, patient_id=identifier, patient_name=name, **attributes)
    return {f"{identifier}/{path}": content for path, content in files.items()}


class Ward(Station):
    def __init__(self, client):
        super().__init__(client)
        self.patient = self.create("patients", identifier=IDENTIFIER, family_name=FAMILY, given_name="Test")

    def link(self, tag=TAG):
        assert self.patch(f"casualties/{self.casualty(tag)['id']}/", patient=self.patient).status_code == 200

    def act(self, of, route, **fields):
        response = self.post(f"casualties/{self.casualty(of)['id']}/{route}/", **fields)
        assert response.status_code == 200, response.content

    def fill(self):
        self.upload(SHARED)
        self.link()
        trace = {f"{FAMILY}.csv": breathing()}
        session = self.run("respiratory-sessions/", trace, patient=self.patient)["id"]
        self.run("forecasts/", session=session, horizon_ms=300, method="no_prediction")
        self.images = dicom(IDENTIFIER, f"{FAMILY}^Test")
        self.run("image-uploads/", {"two.zip": zip_files(self.images | dicom("ID-STAYS", "Stays^Test"))})

    def erase(self):
        return self.run(f"patients/{self.patient}/erase/", identifier=IDENTIFIER)


@pytest.fixture
def ward(member):
    return Ward(member)


def spectra():
    scans = list(Scan.objects.exclude(casualty__tag=TAG).select_related("upload").order_by("pk"))
    return [spectrum.intensity.tobytes() for spectrum in spectra_of(scans)]


def test_an_export_holds_all_of_theirs_and_nothing_of_anyone_else(ward):
    ward.fill()
    files = unzipped(ward.download(f"patients/{ward.patient}/export.zip"))
    assert json.loads(files["patient.json"])["identifier"] == IDENTIFIER
    originals = {path.partition("/original/")[2]: content for path, content in files.items() if "/original/" in path}
    assert originals == THEIR_SCANS | ward.images | {f"{FAMILY}.csv": breathing()}
    [casualty] = [json.loads(content) for path, content in files.items() if path.endswith("casualty.json")]
    assert (len(casualty["scans"]), len(casualty["results"])) == (4, len(ward.history(TAG)))
    for ending in ("/trace.csv", "/volume.nii.gz"):
        assert sum(path.endswith(ending) for path in files) == 1
    assert sum("/forecast-" in path for path in files) == 2
    assert not any(b"STAYS" in content for content in files.values())
    assert AuditEntry.objects.filter(action="exported", subject_kind="patient", subject_id=ward.patient).exists()


def test_an_erasure_leaves_no_trace_and_everyone_else_whole(ward):
    ward.upload(scans_of(OLD_TAG, 4, seed=3, scans=2))
    ward.act(OLD_TAG, "correct-tag", tag=TAG)
    ward.fill()
    roster = f'tag,name,symptoms\n{TAG},Test {FAMILY},"sick,\nand dizzy"\nSTAYS-2,Test Stays,\n'
    ward.run(f"incidents/{ward.incident}/roster/", {"roster.csv": roster.encode()})
    ward.upload(SHARED | {f"{TAG}/broken.DSC": b"?", f"{TAG}/note.pdf": FAMILY.encode()})
    ward.upload_loose({"cut.zip": zip_files(THEIR_SCANS)[:-200]})
    misfiled = ward.upload(scans_of(TAG, 2, seed=4, scans=2))["id"]
    ward.act(TAG, "move-scans", upload=misfiled, to="STAYS-3")
    ward.run("image-uploads/", {"conflict.zip": zip_files(dicom(IDENTIFIER, "Other^Name"))})
    needles = [TAG, OLD_TAG, IDENTIFIER, FAMILY, "dizzy", *THEIR_SWEEPS, breathing()]
    assert all(places_holding(needle) for needle in (OLD_TAG, "dizzy", THEIR_SWEEPS[0]))
    before, report = spectra(), ward.report()
    assert census_of(ward.incident).people == 3

    ward.erase()

    assert places_holding(*needles) == set()
    assert spectra() == before
    assert ward.report().keys() == report.keys() - {TAG}
    assert census_of(ward.incident).people == 2
    assert all(places_holding(row) for row in ("STAYS-2,302", "STAYS-2,Test Stays"))
    [series] = ward.get("image-series/")["results"]
    assert ward.download(f"image-series/{series['id']}/volume.nii.gz")
    theirs = unzipped(ward.download(f"patients/{series['patient']}/export.zip"))
    assert sum("/original/ID-STAYS/" in path for path in theirs) == len(ward.images)
    assert erasing.erase(ward.client.user, ward.patient) == "Already erased."
    entry = AuditEntry.objects.get(action="patient.erased")
    assert (entry.user, entry.subject_id, entry.details) == (ward.client.user, ward.patient, {})


def test_others_are_dosed_from_the_rewritten_archive_as_from_an_untouched_one(ward):
    files = scans_of(TAG, 4, seed=1) | scans_of("STAYS-2", 3, seed=2)
    ward.upload(files)
    ward.link()
    ward.erase()
    ward.approve(ward.calibrate())
    dose_gy = ward.casualty("STAYS-2")["dose_gy"]
    ward.incident = ward.create("incidents", name="Again")
    ward.upload(files)
    assert dose_gy is not None
    assert ward.casualty("STAYS-2")["dose_gy"] == pytest.approx(dose_gy)


def test_another_teams_identical_upload_stays_whole(ward, client_for, other_team):
    theirs = Station(client_for(other_team))
    upload = theirs.upload(SHARED)["id"]
    ward.upload(SHARED)
    ward.link()
    ward.erase()
    assert blobs.read(ScanUpload.objects.get(pk=upload).archives.get().blob) == zip_files(SHARED)
    assert len(spectra_of(Scan.objects.filter(upload=upload))) == 8
    assert set(ward.report()) == {"STAYS-2"}


@pytest.mark.parametrize("planned", [False, True])
def test_an_upload_that_is_still_to_be_read_does_not_bring_them_back(ward, planned):
    ward.upload(scans_of(TAG, 4, seed=5, scans=2))
    ward.link()
    waiting = ward.post_files({"later.zip": zip_files(SHARED)}).json()
    if planned:
        plan(ScanUpload.objects.get(pk=waiting["id"]))
    erasing.erase(ward.client.user, ward.patient)
    run_queued_jobs()
    assert Job.objects.get(pk=waiting["job"]).state == "succeeded"
    assert {tag: row["scans_total"] for tag, row in ward.report().items()} == {"STAYS-2": "4"}
    assert places_holding(TAG, *THEIR_SWEEPS) == set()


def test_the_unread_images_of_a_namesake_stay(ward):
    namesake = ward.create("patients", identifier=IDENTIFIER, issuer="Elsewhere", family_name=FAMILY)
    files = dicom(IDENTIFIER, FAMILY) | {f"{IDENTIFIER}_{name}": each for name, each in files_of_head().items()}
    ward.post("image-uploads/", {"images.zip": zip_files(files)}, patient=namesake)
    erasing.erase(ward.client.user, ward.patient)
    run_queued_jobs()
    assert len(ward.get("image-series/", patient=namesake)["results"]) == 1 + len(files_of_head())


def test_pseudo_cts_are_exported_and_erased_while_models_stay(one_of_everything, member):  # noqa: F811
    api, patient, pseudo_ct = Driver(member), one_of_everything["patients"], one_of_everything["pseudo-cts"]
    files = unzipped(api.download(f"patients/{patient.pk}/export.zip"))
    assert f"images/pseudo-ct-{pseudo_ct.pk}/hu-not-for-planning.nii.gz" in files
    one_of_everything["forecast-comparisons"].delete()
    erasing.erase(member.user, patient.pk)
    assert (api.get("pseudo-cts/")["results"], len(api.get("pseudo-ct-models/")["results"])) == ([], 1)
    assert not Blob.objects.filter(pk=pseudo_ct.hu_id).exists()


def test_only_an_administrator_who_types_the_identifier_erases(ward, client_for, team):
    route, page = f"patients/{ward.patient}/erase/", f"/patients/{ward.patient}/"
    others = client_for(team, Role.OPERATOR, Role.CLINICIAN, Role.PHYSICIST)
    assert Driver(others).post(route, identifier=IDENTIFIER).status_code == 403
    assert "Erase for good" not in others.get(page).text
    assert "Erase for good" in ward.client.get(page).text
    assert ward.post(route, identifier="other").status_code == 400
    assert not Job.objects.exists()
    assert ward.post(route, identifier=IDENTIFIER).json() == ward.post(route, identifier=IDENTIFIER).json()
    assert "being erased" in ward.client.get(page).text
    kept = ward.create("patients", identifier="KEPT", family_name=FAMILY)
    assert ward.post(f"patients/{ward.patient}/merge/", into=kept).status_code == 409


def test_a_merge_moves_everything_to_the_one_kept(ward, client_for, team):
    ward.fill()
    ward.patch(f"patients/{ward.patient}/", birth_date="1980-02-03")
    route = f"patients/{ward.patient}/merge/"
    kept = ward.create("patients", identifier="KEPT", family_name=FAMILY)
    simulated = ward.create("patients", identifier="DRILL", family_name="Drill", simulated=True)
    assert f'<option value="{kept}">' in ward.client.get(f"/patients/{ward.patient}/").text
    assert [ward.post(route, into=into).status_code for into in (simulated, ward.patient)] == [400, 400]
    assert Driver(client_for(team, Role.OPERATOR)).post(route, into=kept).status_code == 403

    assert ward.post(route, into=kept).json().items() >= {"id": kept, "birth_date": "1980-02-03"}.items()

    assert ward.client.get(f"/api/v1/patients/{ward.patient}/").status_code == 404
    assert ward.casualty(TAG)["patient"] == kept
    for rows in ("respiratory-sessions/", "image-series/"):
        assert len(ward.get(rows, patient=kept)["results"]) == 1
    assert AuditEntry.objects.get(action="patient.merged").details == {"merged": ward.patient}
    ward.run(f"patients/{kept}/erase/", identifier="KEPT")
    assert places_holding(IDENTIFIER, FAMILY, TAG) == set()


def test_a_workbook_loses_only_their_row_however_their_tag_is_spelled():
    workbook = _workbook([["casualty\ttooth_volume_mm3", "007\t301", "17\t302.5"]])
    rest = without_person(workbook, {"7"}, {"17"}, Mentions(["7"]).found_in)
    assert {tag: row.tooth_volume_mm3 for tag, row in read_manifest("", rest).people.items()} == {"17": 302.5}


def test_only_whole_and_telling_terms_are_redacted():
    text = "A17/a17_001.DSC, A170, A17-2, line 7"
    assert Mentions(["A17", "7"]).redacted(text) == "erased/erased_001.DSC, A170, A17-2, line 7"


def test_an_export_does_not_compress_what_is_compressed():
    entries = [(name, [bytes(100_000)]) for name in ("a.nii.GZ", "b.csv")]
    with zipfile.ZipFile(io.BytesIO(b"".join(zip_chunks(entries)))) as archive:
        assert [member.compress_size < 1000 for member in archive.infolist()] == [False, True]
        assert archive.testzip() is None
