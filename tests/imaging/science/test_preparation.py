import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from apps.core.errors import InputError
from apps.imaging.science.grids import Grid, aligned_grid, resample
from apps.imaging.science.preparation import example_of, prepare
from apps.imaging.science.volume import Volume
from tests.benchmarks.imaging_accuracy import pairs_of, split
from tests.imaging.science.small_heads import central_slice, head, reordered, sliced


def positions(grid):
    return np.moveaxis(np.indices(grid.shape), 0, -1) @ grid.index_to_lps[:3, :3].T + grid.index_to_lps[:3, 3]


def tilted(spacing):
    placement = np.eye(4)
    placement[:3, :3] = Rotation.from_euler("xyz", [20, 75, -10], degrees=True).as_matrix() * spacing
    placement[:3, 3] = [5, -30, 12]
    return placement


@pytest.fixture(scope="module")
def whole():
    return prepare(head(0).t1)


def test_resampling_an_oblique_volume_keeps_values_in_their_place():
    source = Grid((20, 30, 10), tilted([1, 0.7, 3]))
    target = aligned_grid(source, 1.0)
    moved = resample(Volume(positions(source) @ [1, 2, 3], source.index_to_lps), target, fill=np.nan)
    inside = np.isfinite(moved)
    assert np.array_equal(target.index_to_lps[:3, :3], np.eye(3))
    assert inside.sum() == pytest.approx(20 * 30 * 10 * 0.7 * 3, rel=0.02)
    assert np.median(np.abs(moved - positions(target) @ [1, 2, 3])[inside]) < 1e-3


def test_an_oblique_slice_stays_one_slice_in_its_own_plane():
    source = Grid((40, 30, 1), tilted([2, 2, 5]))
    target = aligned_grid(source, 1.0)
    assert sorted(target.shape) == [1, 60, 80]
    assert (resample(Volume(np.ones(source.shape), source.index_to_lps), target, fill=0) == 1).all()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_slice_is_normalised_like_the_whole_head(whole, axis):
    one = prepare(central_slice(head(0).t1, axis))
    from_whole = resample(Volume(whole.channels[0], whole.index_to_lps), one.grid, fill=0)
    tissue = from_whole > 0.5
    assert one.outline.shape[axis] == 1
    assert np.median(one.channels[0][tissue] / from_whole[tissue]) == pytest.approx(1, abs=0.08)


def test_the_order_of_storage_changes_nothing():
    t1 = central_slice(head(0).t1, 2)
    first, second = prepare(t1), prepare(reordered(t1))
    assert np.allclose(first.index_to_lps, second.index_to_lps)
    assert np.allclose(first.channels, second.channels, atol=1e-3)


def test_scale_and_most_of_a_bias_field_are_removed():
    t1 = central_slice(head(0).t1, 2)
    bias = np.exp(np.linspace(-0.4, 0.4, t1.voxels.shape[0]))[:, None, None]
    plain, biased = prepare(t1), prepare(Volume(37_000 * bias * t1.voxels, t1.index_to_lps))
    tissue = plain.channels[0] > 0.5

    def change(volume):
        return np.log(resample(volume, plain.grid, fill=1)[tissue] / plain.channels[0][tissue])

    remaining = change(Volume(biased.channels[0], biased.index_to_lps))
    applied = np.log(resample(Volume(bias + 0 * t1.voxels, t1.index_to_lps), plain.grid, fill=1)[tissue])
    assert abs(remaining.mean()) < 0.03
    assert remaining.std() < 0.6 * applied.std()


def test_the_outline_holds_the_skull_and_little_air(whole):
    outline = resample(Volume(whole.outline, whole.index_to_lps), Grid.of(head(0).t1), fill=0) > 0.5
    body = head(0).mask.voxels > 0
    assert outline[head(0).ct.voxels > 250].mean() > 0.99
    assert outline.sum() < 1.25 * body.sum()


def test_the_outline_holds_the_bone_of_real_slices(shared_data):
    shares = []
    for pair in pairs_of(split(shared_data)[0][::3]):
        prepared = prepare(pair.t1)
        outline = resample(Volume(prepared.outline, prepared.index_to_lps), Grid.of(pair.ct), fill=0) > 0.5
        shares.append(outline[(pair.ct.voxels > 250) & (pair.mask.voxels > 0)].mean())
    assert np.mean(shares) > 0.97


def test_what_the_ct_did_not_measure_is_not_known():
    pair = sliced(head(0), 2)
    padded = pair.ct.voxels[:30].copy()
    padded[:, :30] = -3024
    example = example_of("one", prepare(pair.t1), Volume(padded, pair.ct.index_to_lps))
    assert 0.1 < example.known[example.prepared.outline].mean() < 0.4
    assert (example.hu[~example.known] == -1000).all()


@pytest.mark.parametrize(
    ("voxels", "spacing", "reason"),
    [
        (np.zeros((20, 20, 20)), 1, "No anatomy"),
        (np.arange(50.0).reshape(50, 1, 1), 1, "single line"),
        (np.ones((20, 20, 20)), 1000, "voxel size"),
    ],
)
def test_what_is_no_image_of_a_head_is_refused(voxels, spacing, reason):
    with pytest.raises(InputError, match=reason):
        prepare(Volume(voxels, np.diag([spacing, spacing, spacing, 1.0])))
