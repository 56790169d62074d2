import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from apps.imaging.science.slices import PLANES, display_grid, pictures
from apps.imaging.science.volume import Volume


@given(st.tuples(*[st.floats(-180, 180)] * 3), st.sampled_from(list(PLANES)))
def test_pictures_run_to_the_left_or_back_and_downwards_however_the_volume_lies(angles, plane):
    placement = np.eye(4)
    placement[:3] = np.column_stack(
        [Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * [1, 2, 1.5], [5, -9, 30]]
    )
    left, back, up = np.tensordot(placement[:3, :3], np.indices((24, 12, 16)), 1)
    volumes = [Volume(each, placement) for each in (left, back, up)]
    grid = display_grid(volumes[0])
    shown = pictures(volumes, grid, plane, grid.shape[PLANES[plane][0]] // 2)
    row, column = (size // 2 for size in shown.shape[1:])
    across, down = (shown[:, row + dy, column + dx] - shown[:, row, column] for dy, dx in ((0, 1), (1, 0)))
    expected = {
        "axial": [(1, 0, 0), (0, 1, 0)],
        "coronal": [(1, 0, 0), (0, 0, -1)],
        "sagittal": [(0, 1, 0), (0, 0, -1)],
    }
    np.testing.assert_allclose([across, down], np.array(expected[plane]) * grid.step_mm, atol=1e-3)
