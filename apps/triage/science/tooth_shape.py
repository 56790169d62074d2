"""How much of a tooth lies in the aperture, from a 3D scan or from callipers."""

import io
import math
from pathlib import PurePosixPath

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.volume import POSSIBLE_MM3

MESH_SUFFIXES = (".stl", ".ply", ".obj")
MAX_MESH_BYTES = 32 << 20
APERTURE_DEPTHS_MM = (1.0, 20.0)
_LENGTHS_MM = (4.0, 40.0)
_CALLIPER_MM = (2.0, 20.0)
_LONGEST_CROWN_MM = 15.0
_END_MM = 2.0
_MOST_TILT_DEGREES = 20.0
_TURN = "Turn it so that its long axis is z and its biting edge points to +z."


@np.errstate(all="ignore")  # Damaged coordinates overflow on their way to being refused.
def volume_from_mesh(name: str, content: bytes, aperture_depth_mm: float) -> float:
    """The mm³ within the depth of the biting edge. The mesh is one closed tooth, in mm, with that edge toward +z."""
    _require_within("The aperture's depth", aperture_depth_mm, APERTURE_DEPTHS_MM)
    vertices, faces = _closed_mesh(name, content)
    length = np.ptp(vertices, axis=0).max()
    _require_within("The scanned tooth's length", length, _LENGTHS_MM, " Save one tooth, in millimetres.")
    _require_upright(vertices, faces)
    return _plausible(_volume(_top(vertices, faces, aperture_depth_mm)))


def volume_from_callipers(width_mm: float, thickness_mm: float, height_mm: float, aperture_depth_mm: float) -> float:
    """The crown is a rounded chisel: elliptical in section, of one width, and thickening as the square root of the
    distance from the biting edge, to `thickness_mm` at the gum."""
    _require_within("The aperture's depth", aperture_depth_mm, APERTURE_DEPTHS_MM)
    for name, length in (("width", width_mm), ("thickness", thickness_mm), ("height", height_mm)):
        _require_within(f"The crown's {name}", length, _CALLIPER_MM)
    depth = min(aperture_depth_mm, height_mm)
    return _plausible(math.pi / 6 * width_mm * thickness_mm * depth * math.sqrt(depth / height_mm))


def _closed_mesh(name: str, content: bytes) -> tuple[np.ndarray, np.ndarray]:
    import trimesh

    suffix = PurePosixPath(name).suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise InputError("A 3D scan must be an STL, PLY or OBJ file.")
    if len(content) > MAX_MESH_BYTES:
        raise InputError(f"A 3D scan may be {MAX_MESH_BYTES >> 20} MB at most. Save it with fewer triangles.")
    unreadable = InputError(f"This is not a readable {suffix[1:].upper()} mesh, or it is cut short.")
    try:
        loaded = trimesh.load_mesh(io.BytesIO(content), file_type=suffix[1:], process=False, skip_materials=True)
        # Built afresh, so that vertices which differ only in colour or normal are merged.
        mesh = trimesh.Trimesh(loaded.vertices, loaded.faces)
        mesh.update_faces((np.diff(np.sort(mesh.faces)) > 0).all(axis=1))
    except Exception as error:  # trimesh's parsers raise whatever the damage leads to.
        raise unreadable from error
    if not len(mesh.faces):
        raise unreadable
    if not (mesh.is_watertight and mesh.is_winding_consistent):
        raise InputError("The scanned surface is not closed, so it has no volume. Fill its holes and save it again.")
    mesh.remove_unreferenced_vertices()
    if mesh.body_count > 1:
        raise InputError("The scan holds several separate pieces. Keep only the tooth.")
    return np.array(mesh.vertices), np.array(mesh.faces)


def _require_upright(vertices: np.ndarray, faces: np.ndarray) -> None:
    import trimesh

    extents = np.ptp(vertices, axis=0)
    moments, axes = np.linalg.eigh(_inertia(trimesh.Trimesh(vertices, faces, process=False).moment_inertia))
    tilted = moments[0] < moments[1] / 2 and abs(axes[2, 0]) < math.cos(math.radians(_MOST_TILT_DEGREES))
    if tilted or extents[2] < 0.95 * extents.max():
        raise InputError(f"The scanned tooth is not upright. {_TURN}")
    top, bottom = (_top(vertices * (1, 1, side), faces, _END_MM) for side in (1, -1))
    if extents[2] > _LONGEST_CROWN_MM:
        # A root ends in a point, and a crown in an edge.
        inverted = _width(top) < 0.75 * _width(bottom)
    else:
        # A crown by itself is thickest where it was cut off.
        inverted = _volume(top) > 1.25 * _volume(bottom)
    if inverted:
        raise InputError(f"The scanned tooth looks upside down. {_TURN}")


def _inertia(signed: np.ndarray) -> np.ndarray:
    """A mesh whose faces all point inward has a negative mass."""
    return signed * np.sign(np.trace(signed))


def _top(vertices: np.ndarray, faces: np.ndarray, depth_mm: float) -> np.ndarray:
    """The triangles within the depth of the highest point, moved so that the cut lies in z = 0."""
    from trimesh.intersections import slice_faces_plane

    origin = np.append(vertices[:, :2].mean(axis=0), vertices[:, 2].max() - depth_mm)
    kept, kept_faces, _ = slice_faces_plane(vertices - origin, faces, np.array([0.0, 0.0, 1.0]), np.zeros(3))
    return kept[kept_faces]


def _volume(triangles: np.ndarray) -> float:
    """The sum of tetrahedra from the origin. The open cut passes through it, so needs no cap."""
    return abs(float(np.linalg.det(triangles).sum())) / 6


def _width(triangles: np.ndarray) -> float:
    return float(np.linalg.norm(np.ptp(triangles[..., :2], axis=(0, 1))))


def _require_within(what: str, length_mm: float, limits: tuple[float, float], hint: str = "") -> None:
    if not limits[0] <= length_mm <= limits[1]:
        raise InputError(f"{what} must be {limits[0]:g} to {limits[1]:g} mm, not {length_mm:.3g}.{hint}")


def _plausible(volume_mm3: float) -> float:
    if not POSSIBLE_MM3[0] <= volume_mm3 <= POSSIBLE_MM3[1]:
        raise InputError(f"A volume of {volume_mm3:.3g} mm³ in the aperture is not that of a tooth. Check the units.")
    return volume_mm3
