import json

import numpy as np
import pydicom
import pytest
from scipy import ndimage

from apps.imaging.science.formats import Image, Refusal
from tests.imaging.science.placement import centroid, read


@pytest.fixture
def vendor(shared_data):
    def load(name):
        folder = shared_data / "imaging" / "formats" / name
        found = read({file.name: file.read_bytes() for file in sorted((folder / "dicom").iterdir())})
        images = [item for item in found if isinstance(item, Image)]
        reasons = [item.reason for item in found if isinstance(item, Refusal)]
        return images, reasons, json.loads((folder / "reference.json").read_text())

    return load


@pytest.mark.parametrize(
    ("name", "corrected"),
    [
        ("philips_classic_t1_rescaled", None),
        ("philips_enhanced_t1", None),
        ("siemens_t1_sagittal_prone_jpeg2000", True),
        ("siemens_t1_sagittal_supine", True),
        ("siemens_xa30_enhanced_t1", True),
    ],
)
def test_a_volume_lies_where_dcm2niix_puts_it(vendor, name, corrected):
    [image], _, reference = vendor(name)
    volume, [expected] = image.volume, reference["volumes"]
    centre = volume.index_to_lps @ (*(np.array(volume.voxels.shape) - 1) / 2, 1)
    assert centre[:3] == pytest.approx(expected["centre_lps_mm"], abs=0.01)
    assert centroid(volume) == pytest.approx(expected["intensity_centroid_lps_mm"], abs=0.01)
    assert volume.voxels.mean(dtype=float) == pytest.approx(expected["mean"], rel=1e-5)
    header = json.loads(json.dumps(image.header, allow_nan=False))
    assert (header["weighting"], header["distortion_corrected"], image.notes) == ("T1", corrected, [])
    assert header["patient_position"] == reference["patient_position"]


def test_a_mixed_folder_gives_both_volumes_and_names_the_rest(vendor):
    images, reasons, reference = vendor("siemens_t1_t2_oblique_mixed")
    images.sort(key=lambda image: image.header["weighting"])
    for image, expected in zip(images, reference["volumes"][2:], strict=True):
        assert list(image.volume.voxels.shape) == expected["shape"]
        ends = [(image.volume.index_to_lps @ (0, 0, k, 1))[:3].tolist() for k in (0, expected["shape"][2] - 1)]
        stated = [expected["first_position_lps_mm"], expected["last_position_lps_mm"]]
        np.testing.assert_allclose(sorted(ends), sorted(stated), atol=0.01)
        assert ["filled in" in note for note in image.notes] == [True]
        assert image.header["distortion_corrected"] is False
    assert sorted("mosaic" if "mosaic" in reason else reason[11:14] for reason in reasons) == ["STL", *["mosaic"] * 2]


def test_a_tilted_ct_keeps_its_pixels_in_place(vendor, shared_data):
    [image], _, reference = vendor("ge_ct_head_tilted")
    volume = image.volume
    directions = volume.index_to_lps[:3, :3] / volume.spacing_mm
    np.testing.assert_allclose(directions.T @ directions, np.eye(3), atol=1e-4)
    assert volume.voxels.min() >= -1024
    original = pydicom.dcmread(shared_data / "imaging/formats/ge_ct_head_tilted/dicom/08.dcm")
    steps = np.reshape(reference["orientations"], (2, 3)) * reference["pixel_spacing_mm"][0]
    i, j = np.mgrid[150:350, 150:350].reshape(2, -1)
    points = np.array(original.ImagePositionPatient, float) + np.c_[i, j] @ steps

    def error(offset_mm):
        indices = np.linalg.solve(volume.index_to_lps, np.c_[points + offset_mm * directions[:, 1], i * 0 + 1].T)
        return np.abs(ndimage.map_coordinates(volume.voxels, indices[:3], order=1) - original.pixel_array[j, i]).mean()

    assert error(0) < min(error(-0.1), error(0.1), 15)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ge_three_plane_localizer", '"3-Plane Localizer" (21 files): It is a localiser'),
        ("siemens_mosaic_jpeg_lossless", "mosaic"),
        ("philips_enhanced_t1", "Raw Data"),
    ],
)
def test_what_is_no_volume_is_named(vendor, name, words):
    _, [reason], _ = vendor(name)
    assert words in reason
