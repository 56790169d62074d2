import gzip

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from apps.core.errors import InputError
from apps.imaging.science.export import nifti_bytes
from apps.imaging.science.formats import find_training_sets
from apps.imaging.science.volume import Volume
from tests.imaging.dicom_files import ct_series, mr_series
from tests.imaging.science.placement import blob, from_itk, grid, read, sources

MR, _ = blob(grid(degrees=(20, -35, 70)))
CT, _ = blob(grid(), background=-1000)
MR_FILE, CT_FILE = nifti_bytes(MR, "MR"), nifti_bytes(CT, "CT")


def assert_same(volume, expected):
    np.testing.assert_array_equal(volume.voxels, expected.voxels)
    np.testing.assert_allclose(volume.index_to_lps, expected.index_to_lps, atol=1e-4)


@pytest.mark.parametrize(("name", "compress"), [("a.mha", True), ("a.mha", False), ("a.nii", False)])
def test_itk_agrees_in_both_directions(tmp_path, name, compress):
    (tmp_path / "ours.nii.gz").write_bytes(MR_FILE)
    theirs = sitk.ReadImage(tmp_path / "ours.nii.gz")
    assert_same(from_itk(theirs), MR)
    sitk.WriteImage(sitk.Cast(theirs, sitk.sitkUInt16), tmp_path / name, compress)
    [image] = read({"no extension": (tmp_path / name).read_bytes()})
    assert_same(image.volume, MR)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("handedness", [1, -1])
def test_single_slices_and_mirrored_grids_keep_their_axes(axis, handedness):
    plane = Volume(MR.voxels.take([11], axis), grid(spacing=(handedness, 2, 3)))
    [image] = read({"t1.nii.gz": nifti_bytes(plane, "")})
    assert_same(image.volume, plane)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("sub-01_T1w.nii.gz", MR_FILE, ("MR", "T1")),
        ("mr_t2.nii.gz", MR_FILE, ("MR", "T2")),
        ("patient1.nii.gz", MR_FILE, ("MR", "")),
        ("patient1.nii.gz", CT_FILE, ("CT", "")),
        ("ct_mask.nii.gz", nifti_bytes(Volume(CT.voxels > 0, CT.index_to_lps), ""), ("OT", "")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_modality_and_weighting(name, content, expected):
    [image] = read({name: content})
    assert (image.modality, image.header["weighting"]) == expected


def with_header(**fields):
    content = gzip.decompress(MR_FILE)
    header = nibabel.Nifti1Header(content[:348])
    for name, value in fields.items():
        header[name] = value
    return header.binaryblock + content[348:]


def test_scaling_and_units_are_applied():
    [image] = read({"t1.nii": with_header(scl_slope=2, scl_inter=5, sform_code=0)})
    assert_same(image.volume, Volume(MR.voxels * 2 + 5, MR.index_to_lps))
    [image] = read(
        {
            "t1.nii": with_header(
                xyzt_units=1,
                sform_code=0,
                pixdim=[1, 0.001, 0.002, 0.003, 0, 0, 0, 0],
                qoffset_x=0,
                qoffset_y=0,
                qoffset_z=0,
            )
        }
    )
    assert image.volume.spacing_mm == pytest.approx([1, 2, 3])


REFUSED = {
    "no orientation": with_header(sform_code=0, qform_code=0),
    "time series": with_header(dim=[4, 30, 28, 12, 2, 1, 1, 1]),
    "too large": with_header(dim=[3, 4000, 4000, 4000, 1, 1, 1, 1]),
    "cut short": with_header()[:-4],
    "CRC": MR_FILE[:-8] + bytes(8),
    "another file": b"NDims = 3\nElementDataFile = voxels.raw\n",
    "empty": b"",
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals(words):
    [refusal] = read({"t1.nii": REFUSED[words]})
    assert words in refusal.reason


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def test_training_sets_are_found_at_any_depth():
    files = {"a/axial/MR_T1.nii.gz": MR_FILE, "a/axial/ct.nii.gz": CT_FILE, "c/mr.nii.gz": MR_FILE, "notes.txt": b""}
    files |= inside("b/MR/T1", mr_series(MR)) | inside("b/MR/T2", mr_series(MR)) | inside("b/CT/1", ct_series(CT))
    sets, refusals = find_training_sets(sources(files))
    assert [(found.patient, found.folder) for found in sets] == [("a", "a/axial"), ("b", "b")]
    assert sorted(refusal.file for refusal in refusals) == ["c/mr.nii.gz", "notes.txt"]
    pair, header = sets[1].load()
    assert_same(pair.ct, CT)
    assert_same(pair.t2, MR)
    assert header["patient_id"] == "MR-001"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a/mr.nii.gz": MR_FILE, "a/ct.nii.gz": MR_FILE}, "a/ct.nii.gz: .*not Hounsfield"),
        ({"a/mr.nii.gz": CT_FILE, "a/ct.nii.gz": CT_FILE}, "a/mr.nii.gz: .*CT"),
        ({"a/mr.nii.gz": MR_FILE, "a/t1.nii.gz": MR_FILE, "a/ct.nii.gz": CT_FILE}, "more than one volume"),
        (inside("a/mr", mr_series(MR)) | inside("a/ct", ct_series(CT, patient_id="other")), "different patient IDs"),
    ],
)
def test_a_wrong_set_names_its_file(files, words):
    [found], _ = find_training_sets(sources(files))
    with pytest.raises(InputError, match=words):
        found.load()


def test_real_slices_load(shared_data):
    root = shared_data / "imaging" / "pairs"
    sets, refusals = find_training_sets([(str(f.relative_to(root)), f.read_bytes) for f in root.glob("case01/*/*")])
    assert not refusals
    assert [found.load()[0].mask.voxels.shape for found in sets] == [(192, 192, 1), (192, 1, 96), (1, 192, 96)]
