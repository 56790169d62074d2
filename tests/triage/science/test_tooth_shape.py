import math

import numpy as np
import pytest
import trimesh

from apps.core.errors import InputError
from apps.triage.science.tooth_shape import volume_from_callipers, volume_from_mesh


def tooth(height=22.0):
    """A pyramid on its point: 8 by 6 mm at the biting end."""
    corners = [(x, y, height) for x in (-4, 4) for y in (-3, 3)]
    return trimesh.convex.convex_hull(np.array([*corners, (0, 0, 0)]))


def saved(mesh, kind="stl"):
    content = mesh.export(file_type=kind)
    return content if isinstance(content, bytes) else content.encode()


def turned(mesh, degrees):
    return mesh.apply_transform(trimesh.transformations.rotation_matrix(math.radians(degrees), (1, 0, 0)))


@pytest.mark.parametrize(
    ("name", "kind"), [("a.STL", "stl"), ("a.stl", "stl_ascii"), ("a.ply", "ply"), ("a.obj", "obj")]
)
def test_a_mesh_is_cut_at_the_depth_wherever_it_stands(name, kind):
    content = saved(tooth().apply_translation((30, -70, 5)), kind)
    assert volume_from_mesh(name, content, 4) == pytest.approx(48 * 22 / 3 * (1 - (18 / 22) ** 3))


def test_faces_may_point_inward():
    mesh = tooth()
    mesh.invert()
    assert volume_from_mesh("a.stl", saved(mesh), 4) == pytest.approx(volume_from_mesh("a.stl", saved(tooth()), 4))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(tooth().apply_scale(0.1)), "millimetres"),
        (saved(tooth().apply_scale(1000)), "millimetres"),
        (saved(trimesh.Trimesh(tooth().vertices, tooth().faces[1:])), "not closed"),
        (saved(turned(tooth(), 180)), "upside down"),
        (saved(tooth(10)), "upside down"),
        (saved(turned(tooth(), 90)), "not upright"),
        (saved(turned(tooth(), 30)), "not upright"),
        (saved(tooth() + tooth().apply_translation((9, 0, 0))), "separate pieces"),
        (saved(trimesh.creation.box((0.5, 0.5, 20))), "not that of a tooth"),
        (saved(tooth())[:200], "cut short"),
        (b"", "not a readable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_mesh_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        volume_from_mesh("a.stl", content, 4)


def test_callipers_give_the_volume_of_a_rounded_chisel():
    depth = np.linspace(0, 5, 10_001)
    sections = math.pi / 4 * 8.5 * 7 * np.sqrt(depth / 10.5)
    assert volume_from_callipers(8.5, 7, 10.5, 5) == pytest.approx(np.trapezoid(sections, depth), rel=1e-4)
    assert volume_from_callipers(8.5, 7, 10.5, 15) == volume_from_callipers(8.5, 7, 10.5, 10.5)


@pytest.mark.parametrize("lengths", [(0.85, 0.7, 1.05, 5), (8.5, math.nan, 10.5, 5), (8.5, 7, 10.5, 0)])
def test_impossible_lengths_are_refused(lengths):
    with pytest.raises(InputError, match="must be"):
        volume_from_callipers(*lengths)
