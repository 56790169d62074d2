import numpy as np
import pytest

from apps.imaging.science.doubts import doubts, profile
from apps.imaging.science.phantom import make_head
from apps.imaging.science.preparation import prepare
from apps.imaging.science.volume import Volume
from tests.benchmarks.imaging_accuracy import images_in, pairs_of, split

SCANNER = {"manufacturer": "SIEMENS", "model": "Skyra", "field_strength_t": 3.0}


def doubts_about(t1, trained, header=None):
    return " ".join(doubts(prepare(t1), t1, header or {}, trained))


def axial(volume):
    return Volume(volume.voxels[:, :, 75:76], volume.index_to_lps)


@pytest.fixture(scope="module")
def head():
    return make_head(9, spacing_mm=2.0)


@pytest.fixture(scope="module")
def phantoms():
    heads = [make_head(seed, spacing_mm=2.0).t1 for seed in (0, 1)]
    return profile([prepare(t1) for t1 in (*heads, *map(axial, heads))], [SCANNER] * 4)


@pytest.fixture(scope="module")
def real_slices(shared_data):
    training, _ = split(shared_data)
    return profile([prepare(pair.t1) for pair in pairs_of(training)], [])


def test_a_new_phantom_raises_no_doubt(head, phantoms):
    assert doubts_about(head.t1, phantoms, SCANNER) == ""


def test_held_out_real_slices_raise_no_doubt(shared_data, real_slices):
    _, held_out = split(shared_data)
    assert [doubts_about(pair.t1, real_slices) for pair in pairs_of(held_out)] == [""] * 21


@pytest.mark.parametrize(
    "contrast",
    [
        lambda head: head.t2.voxels,
        lambda head: head.ct.voxels,
        lambda head: head.ct.voxels + 1024,
        lambda head: head.t1.voxels.max() - head.t1.voxels,
    ],
    ids=["t2", "ct", "unsigned ct", "inverted"],
)
def test_another_contrast_is_doubted(head, phantoms, contrast):
    assert "contrast" in doubts_about(axial(Volume(contrast(head), head.t1.index_to_lps)), phantoms)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"manufacturer": "Philips"}, "manufacturer Philips"),
        ({"field_strength_t": 1.5}, "field strength 1.5"),
        ({"weighting": "T2"}, "T2-weighted"),
        ({"contrast_agent": "Gadovist"}, "a contrast agent"),
        ({"body_part": "PELVIS"}, "PELVIS"),
        ({"distortion_corrected": False}, "not distortion-corrected"),
    ],
)
def test_the_header_is_heeded(head, phantoms, change, expected):
    assert expected in doubts_about(axial(head.t1), phantoms, SCANNER | change)


def test_another_spelling_of_the_same_scanner_raises_no_doubt(head, phantoms):
    header = {"manufacturer": "Siemens Healthineers", "model": "SKYRA", "field_strength_t": 2.89}
    assert doubts_about(axial(head.t1), phantoms, header | {"distortion_corrected": None}) == ""


def test_noise_is_not_a_head(phantoms):
    noise = Volume(np.random.default_rng(0).uniform(size=(160, 160, 1)), np.eye(4))
    assert "not look like a head" in doubts_about(noise, phantoms)


def test_a_scanner_test_object_is_not_a_head(shared_data, real_slices):
    (image,) = images_in((shared_data / "imaging/formats/philips_classic_t1_rescaled/dicom").rglob("*"))
    assert "not look like a head" in doubts_about(image.volume, real_slices, image.header)


def test_a_whole_head_is_outside_the_region_of_central_slices(head, real_slices):
    assert "outside the trained region" in doubts_about(head.t1, real_slices)


def test_the_cut_sides_are_named_whatever_the_axis_order(head, phantoms):
    cut = head.t1.voxels[20:, :, :90]
    stored = Volume(cut[::-1].transpose(2, 0, 1), (head.t1.index_to_lps * [-1, 1, 1, 1])[:, [2, 0, 1, 3]])
    assert "cut off by the edge of the image: right, top." in doubts_about(stored, phantoms)
