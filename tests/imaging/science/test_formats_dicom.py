import gzip
import io

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from apps.core.errors import InputError
from apps.imaging.science.export import nifti_bytes
from apps.imaging.science.formats import Image, Refusal, read_images
from apps.imaging.science.volume import Volume
from tests.imaging.dicom_files import ct_series, mr_series, part10
from tests.imaging.science.placement import blob, centroid, grid, read, sources

HEAD, CENTRE = blob(grid(degrees=(20, -35, 70)))
SERIES = mr_series(HEAD, patient_name="Żółć^王", issuer="North")


def edited(content, **attributes):
    dataset = pydicom.dcmread(io.BytesIO(content))
    dataset.update(attributes)
    return part10(dataset)


def without(*names):
    return {name: content for name, content in SERIES.items() if name not in names}


def test_order_copies_and_litter_change_nothing():
    names = np.random.default_rng(0).permutation(list(SERIES)).tolist()
    [image] = read({name: SERIES[name] for name in names} | {"copy": SERIES["IM0003"]})
    np.testing.assert_array_equal(image.volume.voxels, HEAD.voxels)
    np.testing.assert_allclose(image.volume.index_to_lps, HEAD.index_to_lps, atol=1e-4)
    assert (image.header["patient_name"], image.header["issuer"], image.notes) == ("Żółć^王", "North", [])


@pytest.mark.parametrize("encoding", ["rle", "deflated", "no preamble"])
def test_other_encodings(encoding):
    files = {}
    for name, content in SERIES.items():
        dataset = pydicom.dcmread(io.BytesIO(content))
        if encoding == "rle":
            dataset.compress(uid.RLELossless)
        elif encoding == "deflated":
            dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
        files[name] = part10(dataset)[132 * (encoding == "no preamble") :]
    [image] = read(files)
    np.testing.assert_array_equal(image.volume.voxels, HEAD.voxels)


def test_a_damaged_slice_is_refused_and_filled_in():
    refusal, image = read(SERIES | {"IM0010": SERIES["IM0010"][:-100]})
    assert refusal.file == "IM0010"
    assert "filled in" in image.notes[0]
    np.testing.assert_allclose(image.volume.voxels[..., 9], HEAD.voxels[..., [8, 10]].mean(axis=2))


def test_an_overview_picture_is_set_aside():
    overview = edited(SERIES["IM0001"], SOPInstanceUID="1.2.3", ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    refusal, image = read({"overview": overview} | SERIES)
    assert (refusal.file, image.volume.voxels.shape) == ("overview", HEAD.voxels.shape)


def test_a_tilted_and_uneven_ct_is_resampled_in_place():
    sheared = grid(spacing=(1, 1, 0.5))
    sheared[1, 2] = 0.15
    volume, centre = blob(sheared, (44, 44, 90), background=-1000)
    volume.voxels[:2] = -2000
    kept = np.cumsum(np.resize([2, 3, 5, 3], 27))
    files = list(ct_series(volume).items())
    [image] = read(dict(files[k] for k in kept))
    assert centroid(image.volume, -1000) == pytest.approx(centre, abs=0.05)
    assert image.volume.voxels.min() == pytest.approx(-1000, abs=0.01)
    assert [word in " ".join(image.notes) for word in ("tilted", "Uneven", "Padding")] == [True] * 3


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (without("IM0010", "IM0011"), "Several slices are missing"),
        (SERIES | {"IM0002": edited(SERIES["IM0002"], PatientID="other")}, "more than one patient"),
        (SERIES | {"IM0002": edited(SERIES["IM0002"], PixelSpacing=[1, 1])}, "differ in size"),
        (SERIES | {f"b{n}": edited(c, SOPInstanceUID=f"1.{n[-2:]:1>3}") for n, c in SERIES.items()}, "time series"),
        ({"IM0001": SERIES["IM0001"]}, "single slice"),
        ({"IM0001": edited(SERIES["IM0001"], Rows=60000, Columns=60000)}, "too large"),
        (mr_series(HEAD, Modality="CT"), "Rescale Intercept"),
        (mr_series(HEAD, Modality="PT"), "modality PT"),
    ],
)
def test_refusals(files, words):
    [refusal] = read(files)
    assert words in refusal.reason


def test_a_file_that_cannot_be_fetched_fails_no_other():
    def corrupt():
        raise InputError("Its checksum is wrong.")

    fractions = []
    refusal, image = read_images([("bad", corrupt), *sources(SERIES)], lambda done, _: fractions.append(done))
    assert (refusal, len(image.paths)) == (Refusal("bad", "Its checksum is wrong."), 24)
    assert fractions == sorted(fractions)


SMALL = Volume(HEAD.voxels[12:16, 12:16, 9:12], HEAD.index_to_lps)
SAMPLES = [mr_series(SMALL), {"t1.nii": gzip.decompress(nifti_bytes(SMALL, ""))}]


@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 1200), st.integers(0, 255)), max_size=8))
def test_any_bytes_give_an_image_or_a_refusal(files, changes):
    name = next(iter(files))
    content = bytearray(files[name])
    for place, byte in changes:
        content[place % len(content)] = byte
    found = read(files | {name: bytes(content)})
    assert found
    assert all(np.isfinite(item.volume.voxels).all() for item in found if isinstance(item, Image))
