"""A procedural head and neck with T1, T2 and CT, for the demo and for tests in three dimensions."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from apps.imaging.science.volume import Pair, Volume

FIELD_OF_VIEW_MM = np.array([176.0, 232.0, 224.0])
BRAIN_CENTRE_MM = np.array([0.0, 6.0, 22.0])
SCANNER_BLUR_MM = 0.55

Triple = tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class Tissue:
    t1: float
    """Relative to white matter."""
    t2: float
    hu: float


AIR = Tissue(0.0, 0.0, -1000)
SKIN = Tissue(0.62, 0.8, 50)
FAT = Tissue(1.6, 2.0, -90)
MUSCLE = Tissue(0.62, 0.6, 48)
CORTICAL_BONE = Tissue(0.1, 0.08, 1350)
FACE_AND_SPINE_BONE = Tissue(0.15, 0.1, 950)
THIN_BONE = Tissue(0.15, 0.1, 700)
SPONGY_BONE = Tissue(0.85, 1.0, 350)
MARROW = Tissue(0.6, 0.9, 700)
DURA = Tissue(0.5, 0.7, 60)
FLUID = Tissue(0.24, 3.2, 10)
GREY_MATTER = Tissue(0.7, 1.4, 39)
DEEP_GREY_MATTER = Tissue(0.84, 1.2, 36)
WHITE_MATTER = Tissue(1.0, 1.0, 28)


def make_head(seed: int, spacing_mm: float = 1.0, misregistered: bool = False) -> Pair:
    """The seed sets anatomy, contrast and noise. `misregistered` displaces the CT by some millimetres and degrees."""
    random = np.random.default_rng(seed)
    shape = np.ceil(FIELD_OF_VIEW_MM / spacing_mm).astype(int)
    grid = np.diag([spacing_mm, spacing_mm, spacing_mm, 1.0])
    grid[:3, 3] = -(shape - 1) / 2 * spacing_mm
    head = _Head(random, (shape[0], shape[1], shape[2]), spacing_mm)
    head.paint_all()
    t1, t2, hu = ndimage.gaussian_filter(head.images, SCANNER_BLUR_MM / spacing_mm, axes=(1, 2, 3))
    return Pair(
        patient=f"phantom-{seed}",
        t1=Volume(head.acquire_mr(t1), grid),
        t2=Volume(head.acquire_mr(t2), grid),
        ct=Volume(np.maximum(hu + 7 * head.white_noise(), -1024), _motion(random) @ grid if misregistered else grid),
        mask=Volume((head.body < 0).astype(np.uint8), grid),
    )


def _motion(random: np.random.Generator) -> np.ndarray:
    motion = np.eye(4)
    degrees, millimetres = random.uniform(3, 8, (2, 3)) * random.choice([-1, 1], (2, 3))
    motion[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    motion[:3, 3] = millimetres
    return motion


def _blend(first: np.ndarray, second: np.ndarray, width_mm: float) -> np.ndarray:
    """The union of two shapes, with a fillet where they meet."""
    overlap = np.maximum(width_mm - np.abs(first - second), 0)
    return np.minimum(first, second) - overlap**2 / (4 * width_mm)


class _Head:
    """Shapes are signed distances in mm, negative inside, and are painted over one another with partial volume."""

    def __init__(self, random: np.random.Generator, shape: tuple[int, int, int], spacing_mm: float) -> None:
        self.random, self.shape, self.spacing_mm = random, shape, spacing_mm
        self.images = np.zeros((3, *shape), np.float32)
        self.images[2] = AIR.hu
        centred = [(np.arange(size) - (size - 1) / 2) * spacing_mm for size in shape]
        offsets = np.ix_(*(axis - centre for axis, centre in zip(centred, BRAIN_CENTRE_MM, strict=True)))
        tilt = Rotation.from_euler("xyz", random.uniform(-1, 1, 3) * [10, 3, 4], degrees=True).as_matrix()
        placement = tilt / random.uniform(0.9, 1.02, (3, 1))
        self.x, self.y, self.z = (
            (row[0] * offsets[0] + row[1] * offsets[1] + row[2] * offsets[2]).astype(np.float32)
            + 1.2 * self.smooth_noise(55)
            for row in placement
        )
        self.side = np.abs(self.x)
        self.cranium = self.ellipsoid((0, 0, 0), (72, 90, 76))
        face = _blend(self.ellipsoid((0, -38, -62), (58, 56, 58)), self.ellipsoid((0, -92, -48), (10, 15, 22)), 8)
        neck = np.maximum(np.hypot(self.x, self.y - 14) - 54, self.z + 20)
        scalp_mm = random.uniform(4, 8) + 0.7 * self.smooth_noise(40)
        self.body = _blend(self.cranium - scalp_mm, _blend(face, neck, 12), 10)

    def smooth_noise(self, scale_mm: float) -> np.ndarray:
        """Of unit variance, the same at every spacing."""
        knots = np.ceil(FIELD_OF_VIEW_MM / scale_mm).astype(int) + 2
        values = self.random.standard_normal(knots, dtype=np.float32)
        for size, count in zip(self.shape, knots, strict=True):
            position = (np.arange(size) + 0.5) * self.spacing_mm / scale_mm + 0.5
            weights = np.exp(-((np.arange(count)[:, None] - position) ** 2))
            values = np.tensordot(values, (weights / np.linalg.norm(weights, axis=0)).astype(np.float32), (0, 0))
        return values

    def white_noise(self) -> np.ndarray:
        return self.random.standard_normal(self.shape, dtype=np.float32)

    def ellipsoid(self, centre: Triple, radii: Triple) -> np.ndarray:
        """An ellipsoid off the midline is mirrored."""
        squares = [((axis - c) / r) ** 2 for axis, c, r in zip((self.side, self.y, self.z), centre, radii, strict=True)]
        level = np.sqrt(squares[0] + squares[1] + squares[2]) + 1e-6
        slope = np.sqrt(squares[0] / radii[0] ** 2 + squares[1] / radii[1] ** 2 + squares[2] / radii[2] ** 2)
        return (level - 1) * level / (slope + 1e-8)

    def paint(self, distance: np.ndarray, tissue: Tissue, texture: np.ndarray | None = None) -> None:
        touched = np.flatnonzero(distance < self.spacing_mm / 2)
        share = np.minimum(0.5 - distance.ravel()[touched] / self.spacing_mm, 1)
        change = 0 if texture is None else texture.ravel()[touched]
        # Marrow that is brighter on MR is fattier, and so less dense.
        values = (tissue.t1 * (1 + change), tissue.t2 * (1 + change), tissue.hu * (1 - 0.7 * change))
        for image, value in zip(self.images.reshape(3, -1), values, strict=True):
            image[touched] += share * (value - image[touched])

    def paint_all(self) -> None:
        self.paint_soft_tissue()
        self.paint_face_and_spine()
        cavity = self.paint_skull()
        self.paint_brain(cavity)
        self.paint_eyes_and_air(cavity)

    def paint_soft_tissue(self) -> None:
        fat_gain = self.random.uniform(-0.3, 0.3)
        self.paint(self.body, SKIN)
        self.paint(self.body + 1.5, FAT, fat_gain + 0.08 * self.smooth_noise(8))
        under_fat = np.minimum(self.body + self.random.uniform(6, 10), self.cranium - 1.2)
        fat_streaks = 3 * (self.smooth_noise(8) - 1.0)
        self.paint(np.maximum(under_fat, np.minimum(fat_streaks, self.cranium - 3)), MUSCLE)

    def paint_face_and_spine(self) -> None:
        vertebrae = np.maximum(np.hypot(self.x, self.y + 6) - 11, np.abs(self.z % 18 - 9) - 7)
        arches = np.maximum(np.hypot(self.x, self.y - 15) - 16, np.abs(self.z % 18 - 9) - 5)
        spine = np.maximum(np.minimum(vertebrae, arches), self.z + 60)
        jaw_line = np.abs(self.ellipsoid((0, -36, -84), (41, 43, 60))) - 4.5
        jaw = np.maximum(np.maximum(jaw_line, np.abs(self.z + 92) - 10), self.y + 22)
        palate = self.ellipsoid((0, -58, -72), (28, 26, 6))
        bones = np.maximum(np.minimum(spine, np.minimum(jaw, palate)), self.body + 5)
        self.paint(bones, FACE_AND_SPINE_BONE)
        self.paint(bones + 1.8, SPONGY_BONE)

    def paint_skull(self) -> np.ndarray:
        """Returns the space inside it."""
        floor = 0.8 * (np.interp(self.y, [-90, -50, -15, 25], [-8, -17, -40, -68]).astype(np.float32) - self.z)
        outer = -_blend(-self.cranium, -floor, 10)
        temples = np.exp(-((self.side - 70) ** 2 + (self.y + 15) ** 2 + (self.z + 12) ** 2) / 1200)
        thickness = np.maximum(self.random.uniform(5.5, 8.5) + 0.9 * self.smooth_noise(30) - 3.5 * temples, 3)
        cavity = outer + thickness
        self.paint(outer, CORTICAL_BONE, self.random.uniform(-0.15, 0.2) + 0.06 * self.smooth_noise(20))
        table_mm = self.random.uniform(1.7, 2.4)
        marrow = np.maximum(outer + table_mm, table_mm - cavity)
        self.paint(marrow, MARROW, np.clip(self.random.uniform(-0.45, 0.6) + 0.22 * self.smooth_noise(9), -0.8, 1.1))
        return cavity

    def paint_brain(self, cavity: np.ndarray) -> None:
        cord = np.maximum(np.hypot(self.x, self.y - 15) - 5, self.z + 40)
        self.paint(cavity, DURA)
        self.paint(np.minimum(cavity + self.random.uniform(0.2, 1.2), cord - 4), FLUID)
        surface = cavity + self.random.uniform(1.5, 3.5)
        folds = np.minimum(5 * np.abs(self.smooth_noise(9)), np.where(self.z > 12, self.side, 9))
        sulci = folds + np.maximum(-surface - 16, 0) / 2 - self.random.uniform(0.2, 0.8)
        cortex = np.maximum(surface, -sulci)
        self.paint(cortex, GREY_MATTER, self.random.uniform(-0.08, 0.15) + 0.03 * self.smooth_noise(10))
        self.paint(np.minimum(cortex + 2.6, cord), WHITE_MATTER)
        self.paint(self.ellipsoid((19, -8, -4), (9, 18, 9)), DEEP_GREY_MATTER)
        self.paint(self.ellipsoid((10, 0, 14), (6, 32, 8)) - self.random.uniform(-1, 3), FLUID)

    def paint_eyes_and_air(self, cavity: np.ndarray) -> None:
        outside_brain = 1.5 - cavity
        orbits = np.maximum(self.ellipsoid((30, -62, -33), (16, 25, 15)), np.maximum(outside_brain, self.body + 2))
        self.paint(np.maximum(orbits - 2, np.maximum(-cavity, self.body + 6)), THIN_BONE)
        self.paint(orbits, FAT)
        self.paint(np.maximum(self.ellipsoid((30, -70, -33), (11.5, 11.5, 11.5)), self.body + 1), FLUID)
        sinuses = np.minimum.reduce(
            [
                self.ellipsoid((24, -60, -59), (11, 15, 10)),
                self.ellipsoid((0, -34, -42), (13, 11, 9)),
                self.ellipsoid((8, -82, -8), (10, 4, 10)),
                self.ellipsoid((52, 8, -50), (7, 9, 8)),
            ]
        )
        sinuses = np.maximum(
            sinuses + self.random.uniform(-1.5, 1.5) + self.smooth_noise(7), np.maximum(outside_brain, self.body + 7)
        )
        self.paint(np.maximum(sinuses - 1.5, -cavity), THIN_BONE)
        nose = self.ellipsoid((5, -60, -52), (3, 34, 15))
        pharynx = self.ellipsoid((0, -28, -84), (10, 6, 32))
        self.paint(np.minimum(sinuses, np.maximum(np.minimum(nose, pharynx), self.body + 4)), AIR)

    def acquire_mr(self, signal: np.ndarray) -> np.ndarray:
        """A magnitude image: coil bias, Rician noise and an arbitrary gain."""
        biased = signal * np.exp(0.08 * self.smooth_noise(110))
        noise = self.random.uniform(0.012, 0.03)
        magnitude = np.hypot(biased + noise * self.white_noise(), noise * self.white_noise())
        return magnitude * self.random.uniform(300, 600)
