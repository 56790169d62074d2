import numpy as np
import pytest
from scipy import ndimage

from apps.imaging.science.phantom import make_head


@pytest.fixture(scope="module")
def head():
    return make_head(1, spacing_mm=2.0)


def test_the_seed_sets_the_head():
    first, again, other = (make_head(seed, spacing_mm=4.0) for seed in (1, 1, 2))
    assert np.array_equal(first.t1.voxels, again.t1.voxels)
    assert np.mean(first.mask.voxels != other.mask.voxels) > 0.01
    assert first.patient != other.patient


def test_the_head_is_whole_and_only_the_neck_leaves_the_image(head):
    mask = head.mask.voxels
    assert not (mask[[0, -1]].any() or mask[:, [0, -1]].any() or mask[:, :, -1].any())
    assert mask[:, :, 0].any()
    assert np.median(head.ct.voxels[mask == 0]) == pytest.approx(-1000, abs=5)


def test_there_are_bone_soft_tissue_and_sinuses(head):
    hu = head.ct.voxels[ndimage.binary_erosion(head.mask.voxels)]
    assert 0.08 < np.mean(hu > 250) < 0.25
    assert 0.003 < np.mean(hu < -800) < 0.05
    assert 20 < np.median(hu) < 60


def test_bone_is_dark_on_both_contrasts_and_fluid_only_on_t1(head):
    inside = head.mask.voxels > 0
    t1, t2 = (image.voxels / np.median(image.voxels[inside]) for image in (head.t1, head.t2))
    bone, fluid = head.ct.voxels > 1100, inside & (t2 > 2.2) & (head.ct.voxels > 0)
    assert np.median(t1[bone]) < 0.5 and np.median(t2[bone]) < 0.5
    assert np.median(t1[fluid]) < 0.6


def test_misregistration_moves_only_the_ct():
    still, moved = (make_head(3, spacing_mm=4.0, misregistered=flag) for flag in (False, True))
    assert np.array_equal(still.ct.voxels, moved.ct.voxels)
    assert np.array_equal(still.t1.index_to_lps, moved.t1.index_to_lps)
    assert np.abs(still.ct.index_to_lps - moved.ct.index_to_lps).max() > 3
