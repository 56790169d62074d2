import numpy as np
import pytest

from tests.imaging.department import files_of_head, head
from tests.imaging.dicom_files import mr_series


def test_a_volume_comes_back_in_its_place(department):
    image = department.nifti(f"image-series/{department.series()['mr_t1']}/volume.nii.gz")
    np.testing.assert_allclose(image.get_fdata(), head().t1.voxels, rtol=1e-6)
    np.testing.assert_allclose(np.diag([-1, -1, 1, 1]) @ image.affine, head().t1.index_to_lps, atol=1e-4)


def test_images_of_another_patient_are_refused(department):
    series, rejected = department.upload(mr_series(head().t1, patient_id="P2"))
    assert series == []
    assert "patient ID is P2" in rejected[0]["reason"]


def test_dicom_finds_or_registers_its_own_patient_and_nifti_cannot(department):
    [known], _ = department.upload(mr_series(head().t1, patient_id="P1", patient_name="Test^Head"), patient="")
    [new], _ = department.upload(mr_series(head().t1, patient_id="P3", patient_name="Other^Head"), patient="")
    assert known["patient"] == department.patient
    assert department.get(f"patients/{new['patient']}/").items() >= {"identifier": "P3", "family_name": "Other"}.items()
    series, rejected = department.upload(files_of_head(), patient="")
    assert (series, len(rejected)) == ([], 2)


def test_one_bad_file_fails_no_other(department):
    series, rejected = department.upload(files_of_head() | {"cut.nii.gz": files_of_head()["ct.nii.gz"][:999]})
    assert sorted(each["modality"] for each in series) == ["CT", "MR"]
    assert [each["file"] for each in rejected] == ["cut.nii.gz"]


@pytest.mark.parametrize("query", ["plane=oblique&index=1", "plane=axial&index=-1", "plane=axial"])
def test_a_bad_slice_is_refused(department, query):
    assert (
        department.client.get(f"/api/v1/image-series/{department.series()['ct']}/slice.bin?{query}").status_code == 400
    )


@pytest.mark.parametrize("same_person", [True, False])
def test_another_name_under_a_known_id_waits_for_a_person(department, same_person):
    upload = department.run("image-uploads/", mr_series(head().t1, patient_id="P1", patient_name="Other^Head"))["id"]
    assert department.get("image-series/")["results"] == []
    assert "Is this the same person?" in department.client.get("/imaging/").text
    department.run(f"image-uploads/{upload}/settle/", same_person=same_person)
    assert [each["patient"] for each in department.get("image-series/")["results"]] == [
        department.patient
    ] * same_person
    assert "Is this the same person?" not in department.client.get("/imaging/").text
