import numpy as np
import pytest

from apps.core.errors import InputError
from apps.imaging.science.beam import DEFAULT_CURVE, check_curve, read_curve, water_equivalent_depths
from apps.imaging.science.volume import Volume
from tests.imaging.science.placement import grid, positions

CURVE = [(-1000.0, 0.0), (0.0, 1.0), (1000.0, 2.0)]
ANGLES = np.arange(360)


def head(degrees=(0, 0, 0), cavity=False):
    """A ball of water, 50 mm in radius, with bone from 38 to 44 mm; and the position of each voxel."""
    index_to_lps = grid(spacing=(1, 1, 1), degrees=degrees)
    index_to_lps[:3, 3] = index_to_lps[:3, :3] @ (-64, -64, -64)
    points = positions(index_to_lps, (129, 129, 129))
    radii = np.linalg.norm(points, axis=-1)

    def ball(radius):
        return np.clip(radius - radii + 0.5, 0, 1)

    hu = 1000 * (ball(50) + ball(44) - ball(38) - cavity * ball(10) - 1)
    return Volume(hu.astype(np.float32), index_to_lps), points


def chords(radius, target):
    along = np.sin(np.radians(ANGLES)) * target[0] - np.cos(np.radians(ANGLES)) * target[1]
    return np.sqrt(along**2 + radius**2 - np.dot(target, target)) - along


@pytest.mark.parametrize("degrees", [(0, 0, 0), (70, -15, 100)])
def test_depths_match_the_geometry(degrees):
    target = (12.3, -20.6, 7.4)
    equivalent, water = water_equivalent_depths(head(degrees)[0], CURVE, target, ANGLES)
    assert water == pytest.approx(chords(50, target), abs=0.15)
    assert equivalent == pytest.approx(chords(50, target) + chords(44, target) - chords(38, target), abs=0.3)


def test_a_cavity_is_inside_and_a_mask_and_couch_are_outside():
    volume, points = head(cavity=True)
    volume.voxels[np.abs(np.linalg.norm(points, axis=-1) - 55) < 1] = 200
    volume.voxels[(points[..., 1] > 58)] = 300
    equivalent, water = water_equivalent_depths(volume, CURVE, (0, 0, 0), ANGLES)
    assert (equivalent, water) == (pytest.approx(46, abs=0.2), pytest.approx(50, abs=0.15))


def test_gantry_angles_follow_the_patient_position():
    volume, _ = head()
    left_and_anterior = (20, -10, 0)
    shallowest = {
        position: water_equivalent_depths(volume, CURVE, left_and_anterior, [0, 90, 180, 270], position)[1].argmin()
        * 90
        for position in ("HFS", "HFP", "FFS", "FFP", "HFDL", "HFDR")
    }
    assert shallowest == {"HFS": 90, "HFP": 270, "FFS": 270, "FFP": 90, "HFDL": 180, "HFDR": 0}


def test_a_target_outside_the_body_is_refused():
    volume, _ = head()
    for target in [(40, 40, 0), (0, 0, 60), (0, 0, 500), (np.nan, 0, 0)]:
        with pytest.raises(InputError, match="outside the body"):
            water_equivalent_depths(volume, CURVE, target, ANGLES)


@pytest.mark.parametrize(
    "content",
    [
        "-1000 0\n0 1\n1000 1.5",
        "HU;RED\r\n-1000;0\r\n0;1\r\n1000;1,5\r\n",
        "1.5,1000\n1,0\n0,-1000",
        "Material,Mass density,Electron density,CT number\nAir,0,0,-1000\nWater,1,1,0\nBone,1.6,1.5,1000",
    ],
)
def test_curves_as_people_write_them(content):
    assert read_curve(content.encode()) == [(-1000, 0), (0, 1), (1000, 1.5)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("-1000,0\n0,1\n50,0.9", "falls"),
        ("-1000,0\n0,1\n0,1.05", "two densities"),
        ("0,0\n1000,1\n2000,1.5", "for air"),
        ("HU,Mass density\n-1000,0\n0,1", "mass density"),
        ("HU,Physical density\n-1000,0\n0,1\n1000,1.6", "mass density"),
        ("HU,Stopping power ratio\n-1000,0\n0,1\n1000,1.6", "stopping power"),
        ("-1000,0\n0,1", "beyond water"),
        ("-1000,0\n0,1\n1000,1.5\n3000;2.5", "Line 4"),
        ("-1000,0,0\n0,1,1", "two columns"),
        ("-1000,0\n0,1\n1000,nan", "Line 3"),
    ],
)
def test_wrong_curves(content, words):
    with pytest.raises(InputError, match=words):
        read_curve(content.encode())


def test_the_default_curve_is_valid():
    assert check_curve(DEFAULT_CURVE) == DEFAULT_CURVE
