import io
import zipfile

import numpy as np
import pydicom
import pytest

from apps.accounts.models import Role
from apps.core.zipping import zip_files
from apps.imaging.models import PseudoCt, PseudoCtModel
from apps.imaging.science.export import nifti_bytes
from apps.imaging.science.volume import Volume
from apps.imaging.services import volumes
from apps.imaging.services.training import Checkpoints
from apps.uploads.models import Blob
from tests.imaging.department import Department, cohort, files_of_head, head
from tests.imaging.dicom_files import ct_series, mr_series
from tests.imaging.science.small_heads import misplaced, sliced


def test_dicom_leaves_only_from_an_approved_model_and_once_flags_are_signed_for(department, client_for, team):
    model = department.train()
    [series], _ = department.upload(mr_series(head().t1, patient_id="P1", patient_name="Test^Head"))
    route = f"pseudo-cts/{department.run('pseudo-cts/', series=series['id'], model=model)['id']}/"
    hu, mr = department.nifti(f"{route}volume.nii.gz"), department.nifti(f"image-series/{series['id']}/volume.nii.gz")
    assert (hu.shape, hu.affine.tolist()) == (mr.shape, mr.affine.tolist())
    assert b"not for planning" in hu.header["descrip"].item()
    assert "not approved" in department.client.get(f"/api/v1/{route}dicom.zip").json()["detail"]

    department.post(f"models/{model}/approve/")
    PseudoCt.objects.update(flags=["The outline is cut off."])
    assert department.client.get(f"/api/v1/{route}dicom.zip").status_code == 409
    assert client_for(team, Role.OPERATOR).post(f"/api/v1/{route}sign/", {"reason": "Fine"}).status_code == 403
    assert department.post(f"{route}sign/", reason=" ").status_code == 400
    assert department.post(f"{route}sign/", reason="Checked").json()["not_for_planning"] == ""
    with zipfile.ZipFile(io.BytesIO(department.download(f"{route}dicom.zip"))) as archive:
        first = pydicom.dcmread(archive.open(archive.namelist()[0]))
    assert (first.Modality, first.PatientID) == ("CT", "P1")
    assert first.FrameOfReferenceUID == series["header"]["frame_of_reference_uid"]

    department.post(f"models/{model}/retire/")
    assert department.client.get(f"/api/v1/{route}dicom.zip").status_code == 409


def test_a_simulated_model_serves_real_heads_only_after_a_real_validation_and_a_new_approval(department):
    model = department.train(simulated=True)
    department.post(f"models/{model}/approve/")
    assert department.post("pseudo-cts/", series=department.series()["mr_t1"], model=model).status_code == 409
    route = f"pseudo-ct-models/{model}/"
    seen = department.run(f"{route}validations/", None, "failed", series=list(department.series(0).values()))
    assert "was trained on" in seen["error"]["detail"]

    department.run(f"{route}validations/", series=list(department.series().values()))
    record = department.get(route)
    assert (record["simulated"], record["state"]) == (False, "candidate")
    assert record["validations"][-1]["metrics"]["rows"]["water"]["mae_hu"] > 50
    assert "On a new real cohort" in department.client.get(f"/imaging/{route}").text


def test_a_model_file_arrives_at_another_site_as_a_candidate_that_predicts_the_same(department, client_for, other_team):
    model = department.train()
    department.post(f"models/{model}/approve/")
    content = department.download(f"pseudo-ct-models/{model}/model.safetensors")
    assert b"phantom-" not in content

    site = Department(client_for(other_team))
    imported = site.run("pseudo-ct-models/import/", {"model.safetensors": content})["id"]
    assert site.get(f"models/{imported}/")["state"] == "candidate"
    assert "As its own site reports it" in site.client.get(f"/imaging/pseudo-ct-models/{imported}/").text
    made = [
        at.nifti(f"pseudo-cts/{at.run('pseudo-cts/', series=at.series()['mr_t1'], model=used)['id']}/volume.nii.gz")
        for at, used in ((department, model), (site, imported))
    ]
    np.testing.assert_array_equal(made[0].get_fdata(), made[1].get_fdata())
    assert site.run("pseudo-ct-models/import/", {"cut": content[:5000]}, "failed")["error"]["code"] == "refused"


def test_stored_pairs_with_t2_train_a_model_that_needs_one(department):
    first, second = department.series(0, True), department.series(1, True, patient=department.new_patient("P2"))
    assert department.post("pseudo-ct-models/", series=[first["mr_t1"], second["ct"]]).status_code == 400
    model = department.train(series=[*first.values(), *second.values()])
    for t2 in (None, second["mr_t2"], first["ct"]):
        assert (
            "series_t2"
            in department.post("pseudo-cts/", series=first["mr_t1"], model=model, series_t2=t2).json()["fields"]
        )
    assert department.post(f"pseudo-ct-models/{model}/validations/", series=list(first.values())).status_code == 400


def test_depths_follow_the_real_ct_and_the_teams_curve(department):
    series = department.series()
    route = f"pseudo-cts/{department.run('pseudo-cts/', series=series['mr_t1'], model=department.train())['id']}/"
    centre = dict(
        zip("xyz", head().t1.index_to_lps[:3] @ [*np.array(head().t1.voxels.shape) * [0.5, 0.5, 0.65], 1], strict=True)
    )
    assert department.get(f"{route}depths/", **centre)["ct_mm"] is None
    department.run(f"{route}compare/", series_ct=series["ct"])
    depths = department.get(f"{route}depths/", **centre)
    assert np.mean(depths["ct_mm"]) == pytest.approx(np.mean(depths["water_mm"]) + 5, abs=5)

    department.create("density-curves", table="HU;density\n-1000;0\n0;1,0\n100;1,5\n3000;9")
    assert np.mean(department.get(f"{route}depths/", **centre)["ct_mm"]) > 1.1 * np.mean(depths["ct_mm"])
    assert department.post("density-curves/", table="0 1\nwords").status_code == 400
    assert department.client.get(f"/api/v1/{route}depths/?x=900&y=0&z=0").status_code == 400


def test_a_pseudo_ct_that_comes_back_is_not_taken_for_a_real_one(department):
    t1 = department.series()["mr_t1"]
    made = department.run("pseudo-cts/", series=t1, model=department.train())["id"]
    files = ct_series(
        head().ct, patient_id="P1", patient_name="Test^Head", ImageType=["DERIVED", "SECONDARY", "SYNTHETIC"]
    )
    [returned], _ = department.upload(files)
    compared = department.post(f"pseudo-cts/{made}/compare/", series_ct=returned["id"])
    trained = department.post("pseudo-ct-models/", series=[t1, returned["id"]])
    assert ["synthetic CT" in answer.json()["detail"] for answer in (compared, trained)] == [True, True]
    cohort = {f"A/ct/{name}": content for name, content in files.items()} | {
        "A/mr_t1.nii.gz": nifti_bytes(head().t1, "")
    }
    assert (
        "synthetic CT" in department.run("pseudo-ct-models/", {"a.zip": zip_files(cohort)}, "failed")["error"]["detail"]
    )


def test_an_archive_without_pairs_is_refused(department):
    refused = department.run("pseudo-ct-models/", {"notes.txt": b"none"}, "failed")
    assert "mr_t1 and ct" in refused["error"]["detail"]


def test_a_checkpoint_outlives_its_worker_and_replaces_the_last(department):
    model = department.post("pseudo-ct-models/", {"cohort.zip": cohort()}).json()["id"]
    blobs = Blob.objects.count()
    for step in (1, 2):
        Checkpoints(PseudoCtModel.objects.get(pk=model)).save({"step": np.array([step])})
    assert Checkpoints(PseudoCtModel.objects.get(pk=model)).load()["step"] == 2
    assert Blob.objects.count() == blobs + 1


def test_the_planes_of_one_patient_do_not_count_as_several_patients(department):
    files = [
        (f"P1/{plane}/{name}", content) for plane in ("axial", "coronal") for name, content in files_of_head().items()
    ]
    assert "patients" in department.run("pseudo-ct-models/", {"one.zip": zip_files(files)}, "failed")["error"]["detail"]


def test_a_set_that_cannot_be_registered_is_listed_among_the_rejected(department):
    sound = sliced(head(), 2)
    files = [
        (f"{folder}/{name}.nii.gz", nifti_bytes(volume, ""))
        for folder, pair in (("apart", misplaced(sound)), ("sound", sound))
        for name, volume in (("mr_t1", pair.t1), ("ct", pair.ct))
    ]
    route = f"pseudo-ct-models/{department.train()}/"
    department.run(f"{route}validations/", {"cohort.zip": zip_files(files)})
    [validation] = department.get(route)["validations"]
    assert [one["patient"] for one in validation["metrics"]["patients"]] == ["sound"]
    [rejected] = department.get(f"uploads/{validation['upload']}/")["rejected"]
    assert (rejected["file"], "cannot be registered" in rejected["reason"]) == ("apart", True)


def test_a_comparison_counts_the_tissue_that_a_pseudo_ct_misses(department):
    pair = sliced(head(), 2)
    files = {"mr_t1.nii.gz": nifti_bytes(pair.t1, ""), "ct.nii.gz": nifti_bytes(pair.ct, "")}
    series = {each["modality"]: each["id"] for each in department.upload(files)[0]}
    half = pair.ct.voxels.copy()
    half[len(half) // 2 :] = -1000
    model, hu = PseudoCtModel.objects.get(pk=department.train()), volumes.store(Volume(half, pair.ct.index_to_lps))
    made = PseudoCt.objects.create(team=model.team, series_id=series["MR"], model=model, hu=hu)

    department.run(f"pseudo-cts/{made.pk}/compare/", series_ct=series["CT"])
    rows = department.get(f"pseudo-cts/{made.pk}/")["metrics"]["rows"]
    assert rows["model"]["mae_hu"] > 400 > rows["water"]["mae_hu"]
