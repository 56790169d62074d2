import numpy as np
import pytest
from dicomweb_client import DICOMwebClient
from pydicom import Dataset, uid

from apps.accounts.models import Role
from apps.accounts.services.tokens import create_token
from apps.imaging.models import ImageUpload
from apps.imaging.science import pipeline
from apps.imaging.services import synthesis
from apps.interop.dicom.models import Arrival, WaitingImage
from apps.jobs.models import Job
from tests.interop.dicom.network import (
    VOLUME,
    dataset_of,
    pseudo_ct_of,
    run_postponed_jobs,
    slices,
    stored_series,
    stow,
    voxels_of,
)


def test_a_series_sent_image_by_image_is_read_once_its_sender_is_silent(web_client, settings):
    settings.DICOM_QUIET_SECONDS = 600
    for content in reversed(slices()):
        assert stow(web_client, [content]).status_code == 200
        assert stored_series() == []
    assert Job.objects.get().message == "Waiting for more images of the series."
    settings.DICOM_QUIET_SECONDS = 0
    assert stored_series() == []
    run_postponed_jobs()
    [series] = stored_series()
    np.testing.assert_array_equal(voxels_of(series), VOLUME.voxels)
    assert (series.patient.identifier, series.notes, WaitingImage.objects.count()) == ("MR-001", [], 0)


def test_late_images_replace_the_short_volume_and_a_repeat_changes_nothing(web_client):
    files = slices(ImagesInAcquisition=6)
    stow(web_client, files[:4])
    [short] = stored_series()
    assert "4 images arrived, of an acquisition of 6" in short.notes[0]
    stow(web_client, files[4:])
    [whole] = stored_series()
    assert (whole.shape, whole.notes) == ([8, 8, 6], [])
    stow(web_client, files)
    assert (stored_series(), ImageUpload.objects.count()) == ([whole], 2)


def test_late_images_stop_a_pseudo_ct_that_was_made_without_them(web_client, api, monkeypatch):
    files = slices()
    stow(web_client, files[:4])
    pseudo_ct = pseudo_ct_of(*stored_series())
    api.post(f"pseudo-cts/{pseudo_ct.pk}/sign/", reason="Checked")
    stow(web_client, files[4:])
    short, whole = stored_series()
    assert ("out of date" in short.notes[0], whole.shape) == (True, [8, 8, 6])
    assert api.client.get(f"/api/v1/pseudo-cts/{pseudo_ct.pk}/dicom.zip").status_code == 409

    made = type("Made", (), {"hu": VOLUME, "uncertainty": None, "doubts": []})
    monkeypatch.setattr(pipeline, "synthesise", lambda *inputs: made)
    monkeypatch.setattr(synthesis, "arrays_of", lambda model: {})
    later = short.pseudo_cts.create(team=short.team, model=pseudo_ct.model)
    synthesis.synthesise(later, print)
    assert later.flags == short.notes


def test_a_conflict_of_name_waits_for_a_person(web_client, api):
    patient = api.create("patients", identifier="MR-001", family_name="Other", given_name="Head")
    stow(web_client, slices())
    assert stored_series() == []
    api.run(f"image-uploads/{ImageUpload.objects.get().pk}/settle/", same_person=True)
    assert [series.patient_id for series in stored_series()] == [patient]


def test_an_erasure_reaches_images_that_still_wait(web_client, api, settings):
    stow(web_client, slices())
    [series] = stored_series()
    settings.DICOM_QUIET_SECONDS = 600
    stow(web_client, slices() + slices(patient_id="MR-002"))
    api.run(f"patients/{series.patient_id}/erase/", identifier="MR-001")
    assert {dataset_of(image.content).PatientID for image in WaitingImage.objects.all()} == {"MR-002"}
    assert Arrival.objects.count() == 1


def test_each_refused_file_is_answered_with_its_reason(web_client):
    files, [picture, *_] = slices(), slices(SOPClassUID=uid.SecondaryCaptureImageStorage)
    response = stow(web_client, [*files[:5], files[5][:150], picture])
    answer = Dataset.from_json(response.json())
    assert (response.status_code, len(answer.ReferencedSOPSequence)) == (202, 5)
    [failed], [other] = answer.FailedSOPSequence, answer.OtherFailuresSequence
    assert (failed.ReferencedSOPInstanceUID, failed.FailureReason) == (dataset_of(picture).SOPInstanceUID, 0x0122)
    assert other.FailureReason == 0xC000
    assert "may be incomplete" in stored_series()[0].notes[0]
    assert stow(web_client, files, "/dicomweb/studies/1.2.3").status_code == 409
    assert stow(web_client, files, f"/dicomweb/studies/{dataset_of(files[0]).StudyInstanceUID}").status_code == 200


def test_a_bad_request_stores_nothing(web_client, web_client_of, client_for, team, other_team):
    related = 'multipart/related; type="application/dicom"; boundary=cut'
    cut_short = b"--cut\r\n\r\n%b\r\n--cut\r\n\r\n" % slices()[0]
    assert web_client.generic("POST", "/dicomweb/studies", cut_short, related).status_code == 400
    assert web_client.generic("POST", "/dicomweb/studies", b"{}", "application/json").status_code == 415
    assert stow(web_client_of(client_for(team, Role.CLINICIAN).user), slices()).status_code == 403
    assert stow(web_client, slices(), f"/dicomweb/studies?team={other_team.pk}").status_code == 400
    assert not WaitingImage.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_stock_client_stores_a_series(live_server, member):
    headers = {"Authorization": f"Bearer {create_token(member.user, 'PACS')[1]}"}
    client = DICOMwebClient(f"{live_server.url}/dicomweb", headers=headers)
    assert len(client.store_instances([dataset_of(content) for content in slices()]).ReferencedSOPSequence) == 6
    np.testing.assert_array_equal(voxels_of(*stored_series()), VOLUME.voxels)
