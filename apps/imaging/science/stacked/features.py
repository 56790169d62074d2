"""The paper's eight feature families, from windows centred on every voxel of a section.

Directions are taken relative to the nearest skin or to the midline, so that a feature means the same all round the
skull or on both of its sides.
"""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from apps.imaging.science.stacked.sections import Section

DEEPEST_MM = 40
MEAN_SIGMAS_MM = (1, 2, 4, 8, 16)
INWARD_OFFSETS_MM = (-16, -12, -9, -6, -4, -2, -1, 1, 2, 4, 6, 9, 12, 16)
RING_RADII_MM = (2, 5, 11, 22)
BRIGHT = 1.3
GABOR_WAVELENGTHS_MM = (5, 10, 18)
HOG_BINS = 4
GREY_LEVEL_EDGES = (0.15, 0.35, 0.6, 0.85, 1.15, 1.6)
RING = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
PATTERN_THRESHOLD = 0.03

Maps = Iterator[np.ndarray]


def describe(section: Section, images: np.ndarray, outline: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """float32 [voxel, feature] for the chosen voxels of one plane, given its [channel, row, column] images."""
    depth = np.minimum(cv2.distanceTransform(outline.astype(np.uint8), cv2.DIST_L2, 5), 4 * DEEPEST_MM)
    inward = _gradient(_blur(depth, 4))[1]
    offsets = _offsets_from_centre(section, depth.shape)
    lateral = np.ones_like(depth) if section.axis == 0 else np.copysign(np.float32(1), offsets[0])
    voxels = np.flatnonzero(chosen)
    columns = [feature.take(voxels) for feature in _coordinates(section.axis, offsets, depth)]
    for image in np.ascontiguousarray(images, np.float32):
        families = (
            _means(image),
            _means_toward_skin(image, inward),
            _means_around(image, lateral),
            _standard_deviations(image),
            _median_absolute_deviations(image),
            _entropy(image),
            _local_binary_patterns(image),
            _oriented_gradients(image, inward),
            _gabor_responses(image),
        )
        columns += [feature.take(voxels) for family in families for feature in family]
    return np.array(columns, np.float32).T


@cache
def feature_count(channels: int) -> int:
    plane = np.ones((8, 8), bool)
    return describe(Section(2, 0, np.zeros(3), plane), np.ones((channels, 8, 8)), plane, plane).shape[1]


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    if sigma < 4:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    # Three passes of a box are near enough a Gaussian, at a cost that does not grow with its width.
    width = 2 * int(sigma) + 1
    return _window_mean(_window_mean(_window_mean(image, width), width), width)


def _window_mean(image: np.ndarray, width: int) -> np.ndarray:
    return cv2.blur(image.astype(np.float32, copy=False), (width, width))


def _gradient(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Magnitude and angle."""
    return cv2.cartToPolar(cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1))


def _displaced(image: np.ndarray, down: np.ndarray | int, across: np.ndarray | int) -> np.ndarray:
    rows, columns = np.indices(image.shape, np.float32)
    return cv2.remap(
        image, np.add(columns, across), np.add(rows, down), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def _offsets_from_centre(section: Section, shape: tuple[int, ...]) -> list[np.ndarray]:
    index = list(np.indices(shape, np.float32))
    index.insert(section.axis, np.full(shape, section.position, np.float32))
    return [along - float(centre) for along, centre in zip(index, section.centre, strict=True)]


def _coordinates(axis: int, offsets: list[np.ndarray], depth: np.ndarray) -> Maps:
    left, posterior, superior = offsets
    yield from (np.full_like(depth, axis == normal) for normal in range(3))
    yield from (np.abs(left), posterior, superior, np.sqrt(left**2 + posterior**2 + superior**2))
    yield from (np.minimum(depth, DEEPEST_MM), np.exp(-depth / 4))


def _means(image: np.ndarray) -> Maps:
    yield image
    yield from (_blur(image, sigma) for sigma in MEAN_SIGMAS_MM)
    # Dark windows are bone or air; blank ones were masked out of the image.
    for width in (5, 11, 25):
        yield from (_window_mean(image < level, width) for level in (0.002, 0.12, 0.35))


def _means_toward_skin(image: np.ndarray, inward: np.ndarray) -> Maps:
    """The layers over and under a voxel, and how its own layer continues to either side."""
    across, down = np.cos(inward), np.sin(inward)
    smooth = _blur(image, 1.2)
    for offset in INWARD_OFFSETS_MM:
        yield _displaced(image if abs(offset) <= 2 else smooth, offset * down, offset * across)
    for offset in (3, 8):
        one_side, other_side = (_displaced(smooth, step * across, -step * down) for step in (offset, -offset))
        yield from (np.minimum(one_side, other_side), np.maximum(one_side, other_side))


def _means_around(image: np.ndarray, lateral: np.ndarray) -> Maps:
    """Rings of windows that widen with distance. Fat and vessels are capped, as they vary most between scanners."""
    for radius in RING_RADII_MM:
        smooth = _blur(np.minimum(image, BRIGHT), 0.4 * radius)
        yield from (_displaced(smooth, down * radius * lateral, across * radius) for down, across in RING)


def _standard_deviations(image: np.ndarray) -> Maps:
    for width in (3, 7, 15):
        yield np.sqrt(np.maximum(_window_mean(image**2, width) - _window_mean(image, width) ** 2, 0))


def _neighbours(image: np.ndarray, radius: int) -> np.ndarray:
    padded = np.pad(image, radius, mode="edge")
    height, width = image.shape
    return np.array([padded[(1 + down) * radius :, (1 + across) * radius :][:height, :width] for down, across in RING])


def _median_absolute_deviations(image: np.ndarray) -> Maps:
    """Over nine voxels, adjacent and then three apart."""
    for radius in (1, 3):
        window = [image, *_neighbours(image, radius)]
        median = _median_of_nine(window)
        yield from (median, _median_of_nine([np.abs(value - median) for value in window]))


def _median_of_nine(values: list[np.ndarray]) -> np.ndarray:
    """A sorting network, many times faster than np.median across whole images."""

    def ordered(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        low, high = np.minimum(a, b), np.maximum(a, b)
        return np.minimum(low, c), np.maximum(low, np.minimum(high, c)), np.maximum(high, c)

    lows, middles, highs = zip(*(ordered(*values[start : start + 3]) for start in (0, 3, 6)), strict=True)
    return ordered(ordered(*lows)[2], ordered(*middles)[1], ordered(*highs)[0])[1]


def _entropy(image: np.ndarray) -> Maps:
    below = np.array([np.zeros_like(image), *(_window_mean(image < edge, 9) for edge in GREY_LEVEL_EDGES)])
    shares = np.maximum(np.diff(below, axis=0, append=np.float32(1)), 1e-6)
    yield -(shares * np.log2(shares)).sum(axis=0)


def _local_binary_patterns(image: np.ndarray) -> Maps:
    """The rotation-invariant uniform code, and how common non-uniform patterns are nearby."""
    for radius in (2, 5):
        bits = _neighbours(image, radius) > image + PATTERN_THRESHOLD
        uniform = (bits != np.roll(bits, 1, axis=0)).sum(axis=0, dtype=np.uint8) <= 2
        yield np.where(uniform, bits.sum(axis=0, dtype=np.uint8), np.uint8(len(RING) + 1))
        yield _window_mean(uniform, 9)


def _oriented_gradients(image: np.ndarray, inward: np.ndarray) -> Maps:
    magnitude, angle = _gradient(image)
    turns = (angle - inward) * (HOG_BINS / np.pi)
    votes = []
    for centre in range(HOG_BINS):
        distance = np.abs(turns - centre - HOG_BINS * np.rint((turns - centre) / HOG_BINS))
        votes.append(magnitude * np.maximum(1 - distance, 0))
    for width in (5, 15):
        cells = np.array([_window_mean(vote, width) for vote in votes])
        yield from cells / np.sqrt((cells**2).sum(axis=0) + 0.05)


def _gabor_responses(image: np.ndarray) -> Maps:
    """The strongest bright line, dark line and edge over four orientations."""
    for wavelength in GABOR_WAVELENGTHS_MM:
        even, odd = np.array([_gabor(image, wavelength, angle) for angle in np.arange(4) * np.pi / 4]).swapaxes(0, 1)
        yield from (even.max(axis=0), even.min(axis=0), np.abs(odd).max(axis=0))


def _gabor(image: np.ndarray, wavelength: int, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """With a round envelope the complex kernel separates into a row and a column."""
    reach = round(0.8 * wavelength)
    offsets = np.arange(-reach, reach + 1)
    envelope = np.exp(-0.5 * (offsets / (0.4 * wavelength)) ** 2)
    row, column = (
        envelope / envelope.sum() * np.exp(2j * np.pi * offsets * share / wavelength)
        for share in (np.cos(angle), np.sin(angle))
    )

    def filtered(along_row: np.ndarray, along_column: np.ndarray) -> np.ndarray:
        if not (np.abs(along_row).max() > 1e-9 and np.abs(along_column).max() > 1e-9):
            return np.zeros_like(image)
        return cv2.sepFilter2D(image, cv2.CV_32F, along_row.astype(np.float32), along_column.astype(np.float32))

    return (
        filtered(row.real, column.real) - filtered(row.imag, column.imag),
        filtered(row.real, column.imag) + filtered(row.imag, column.real),
    )
