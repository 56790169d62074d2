import io
import shutil
import subprocess
from datetime import UTC, datetime

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from apps.imaging.science.export import dicom_series
from tests.imaging.dicom_files import mr_series
from tests.imaging.science.placement import blob, centroid, from_itk, grid, read

HU, _ = blob(grid(spacing=(2, 2, 3)), background=-1000)
[MR] = read(mr_series(HU, patient_name="Żółć^王", issuer="North", PatientSex="F", PatientBirthDate="19700102"))


def export(hu=HU, header=MR.header, seed="one", simulated=False):
    created = datetime(2025, 3, 4, tzinfo=UTC)
    return dict(dicom_series(hu, header, uid_seed=seed, description="Pseudo-CT", created=created, simulated=simulated))


def datasets(files):
    return [pydicom.dcmread(io.BytesIO(content)) for content in files.values()]


@pytest.mark.parametrize("position", ["HFS", "HFP", "FFS", "HFDL"])
@pytest.mark.parametrize("degrees", [(0, 0, 0), (90, 0, 90), (70, -15, 100)])
def test_itk_reads_an_axial_series_that_lands_on_the_mr(tmp_path, degrees, position):
    hu, centre = blob(grid(degrees=degrees), background=-1000)
    for name, content in export(hu, {"patient_id": "1", "patient_position": position}).items():
        (tmp_path / name).write_bytes(content)
    volume = from_itk(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path))))
    assert centroid(volume, -1000) == pytest.approx(centre, abs=0.02)
    assert volume.index_to_lps[2, :2].tolist() == [0, 0]
    assert volume.spacing_mm[0] == volume.spacing_mm[1]


def test_an_axial_grid_keeps_its_values():
    [image] = read(export())
    np.testing.assert_array_equal(image.volume.voxels[:, 1:-1], HU.voxels)


def test_the_series_joins_the_study_and_is_marked():
    files = export(simulated=True)
    [image] = read(files)
    for key in ("patient_id", "issuer", "patient_name", "birth_date", "sex", "study_uid", "frame_of_reference_uid"):
        assert image.header[key] == MR.header[key]
    first = datasets(files)[0]
    assert first.ImageType == ["DERIVED", "SECONDARY", "AXIAL", "SYNTHETIC"]
    assert first.SeriesDescription == "SIMULATED Pseudo-CT"


def test_uids_follow_the_seed():
    assert export() == export()
    both = datasets(export()) + datasets(export(seed="two"))
    assert len({dataset.SOPInstanceUID for dataset in both}) == len(both)
    assert len({dataset.SeriesInstanceUID for dataset in both} - {MR.header["series_uid"]}) == 2


UNTIDY = {"patient_id": "1", "patient_name": "王" * 40, "sex": "U", "birth_date": "1970-01-02", "study_id": "9" * 30}


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dciodvfy is absent: install dicom3tools.")
@pytest.mark.parametrize("header", [MR.header, {"patient_id": "1"}, UNTIDY])
def test_dciodvfy_finds_no_error(tmp_path, header):
    (tmp_path / "slice").write_bytes(export(header=header)["CT0002.dcm"])
    report = subprocess.run(["dciodvfy", tmp_path / "slice"], capture_output=True, errors="replace").stderr
    assert "CTImage" in report
    assert "Error" not in report, report
