import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from apps.core.errors import InputError
from apps.imaging.science.phantom import make_head
from apps.imaging.science.registration import align, find_motion
from apps.imaging.science.volume import Volume


@pytest.fixture(scope="module")
def head():
    return make_head(4, spacing_mm=2.0)


def moved(volume, degrees, shift_mm):
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), shift_mm
    return Volume(volume.voxels, motion @ volume.index_to_lps)


def worst_error_mm(head, image, displaced, fixed):
    voxels = np.argwhere(head.mask.voxels)[::50]
    difference = find_motion(displaced, fixed) @ displaced.index_to_lps - image.index_to_lps
    return np.linalg.norm(voxels @ difference[:3, :3].T + difference[:3, 3], axis=1).max()


@pytest.mark.parametrize("name", ["ct", "t2"])
@pytest.mark.parametrize("motion", [((5, -4, 7), (6, -8, 5)), ((-22, 6, 10), (140, -260, 900))], ids=["near", "far"])
def test_a_displaced_head_comes_back(head, name, motion):
    image = getattr(head, name)
    assert worst_error_mm(head, image, moved(image, *motion), head.t1) < 1


def test_an_mr_without_the_neck_is_registered_to_a_ct_in_another_frame(head):
    placement = head.t1.index_to_lps.copy()
    placement[2, 3] += 45 * 2.0
    upper = Volume(head.t1.voxels[:, :, 45:], placement)
    assert worst_error_mm(head, head.ct, moved(head.ct, (12, 3, -5), (0, 200, -400)), upper) < 1


def test_aligning_is_repeatable_and_lands_on_the_fixed_grid(head):
    displaced = make_head(4, spacing_mm=2.0, misregistered=True).ct
    first, second = (align(displaced, head.t1, fill=-1000) for _ in range(2))
    assert np.array_equal(first.voxels, second.voxels)
    assert np.array_equal(first.index_to_lps, head.t1.index_to_lps)
    assert np.abs(first.voxels - head.ct.voxels).mean() < 10


def test_a_registered_pair_is_left_as_it_is(head):
    assert np.array_equal(align(head.ct, head.t1, fill=-1000).voxels, head.ct.voxels)


def test_slices_are_taken_as_placed_or_refused(head):
    t1, ct = (Volume(image.voxels[:, :, 70:71], image.index_to_lps) for image in (head.t1, head.ct))
    assert np.array_equal(align(ct, t1, fill=-1000).voxels, ct.voxels)
    with pytest.raises(InputError, match="same place"):
        align(moved(ct, (0, 0, 0), (0, 0, 30)), t1, fill=-1000)


@pytest.mark.parametrize("contrast", [0, 1000], ids=["blank", "clouds"])
def test_an_image_of_something_else_is_refused(head, contrast):
    clouds = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=head.ct.voxels.shape), 2)
    with pytest.raises(InputError, match="registered"):
        align(Volume(contrast * clouds, head.ct.index_to_lps), head.t1, fill=0)
