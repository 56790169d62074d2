"""A marker in grey frames: found by frame differencing, then matched to a fraction of a pixel."""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import cv2
import numpy as np

_MIN_MATCH = 0.6
# How far a match may fall short of the usual one before the search widens, and before the marker counts as lost.
_DOUBT, _LOSS = 0.05, 0.15
_PULL_OF_LAST_PLACE = 0.05
_MIN_EXPLAINED = 0.25


@dataclass(frozen=True)
class Marker:
    patch: np.ndarray
    shape: np.ndarray
    """1 on the marker and 0 around it."""
    mask: np.ndarray
    """The marker and a thin rim, so that the still background does not hold the match back."""
    corner: np.ndarray
    sign: int
    floor: float
    """Texture that stands out less than this is flattened."""
    usual_match: float = 1.0

    def follow(self, frame: np.ndarray, near: np.ndarray) -> np.ndarray | None:
        """The row and column of the patch's corner, or None if the marker is hidden, even in part."""
        place, score = self.locate(frame, near, max(self.patch.shape) // 2 + 4)
        if score < self.usual_match - _DOUBT:
            place, score = self.locate(frame, near, max(3 * max(self.patch.shape), 2 * len(frame) // 3))
        return place if score >= max(_MIN_MATCH, self.usual_match - _LOSS) else None

    def locate(self, frame: np.ndarray, near: np.ndarray, reach: int) -> tuple[np.ndarray, float]:
        """The best place within reach, and how well it matches, up to 1."""
        low = np.maximum(np.round(near).astype(int) - reach, 0)
        high = np.round(near).astype(int) + reach + self.patch.shape
        window = frame[low[0] : high[0], low[1] : high[1]].astype(np.float32) - _brightness(frame)
        if (np.array(window.shape) < np.array(self.patch.shape) + 2).any():
            return near, 0
        scores = self._concordance(np.maximum(self.sign * window, self.floor))
        # Of two like markers, such as the dots on a block, the nearer is the one being followed.
        peaks = np.argwhere((scores == cv2.dilate(scores, np.ones((3, 3), np.uint8))) & (scores > _MIN_MATCH / 2))
        if not len(peaks):
            return near, 0
        distance = np.linalg.norm(peaks + low - near, axis=1) / max(self.patch.shape)
        row, column = peaks[np.argmax(scores[tuple(peaks.T)] - _PULL_OF_LAST_PLACE * np.minimum(distance, 1))]
        if not (0 < row < scores.shape[0] - 1 and 0 < column < scores.shape[1] - 1):
            return near, 0
        offset = _vertex(scores[row - 1 : row + 2, column]), _vertex(scores[row, column - 1 : column + 2])
        return low + np.array([row, column]) + offset, float(scores[row, column])

    def _concordance(self, window: np.ndarray) -> np.ndarray:
        """Lin's coefficient within the mask: unlike correlation, it marks down a fainter likeness."""
        inside = self.patch[self.mask > 0]
        weights, level = self.mask / len(inside), inside.mean()
        covariance = cv2.matchTemplate(window, (self.patch - level) * weights, cv2.TM_CCORR)
        spread = cv2.matchTemplate((window - level) ** 2, weights, cv2.TM_CCORR)
        return 2 * covariance / (spread + max(float(inside.var()), 1))


def find_marker(frames: np.ndarray) -> Marker | None:
    """The patch whose travel best explains how the frames differ. They come from all over the video, shuffled."""
    activity = np.zeros(frames.shape[1:], np.float32)
    for before, after in pairwise(frames):
        activity += _difference(before, after) / len(frames)
    row, column = divmod(int(np.argmax(activity)), len(activity[0]))
    noise = float(np.median(activity))
    if activity[row, column] < 1.5 * noise + 2:
        return None
    moving = _blob(activity >= noise + 0.15 * (activity[row, column] - noise), row, column)
    reach = max(cv2.boundingRect(moving.astype(np.uint8))[2:]) + 8

    ranked = np.argsort([frame[row, column] - _brightness(frame) for frame in frames])
    trials = []
    # Dark or bright, and not the very extreme, which may be a passing hand.
    for rank, cut in product((1, 3, -2, -4), (0.55, 0.8)):
        frame, sign = frames[ranked[rank]], 1 if rank < 0 else -1
        if marker := _cut_out(frame, sign, cut, (row, column), reach):
            trials.append(_try_out(marker, frames, reach, noise))
    explained, best = max(trials, key=lambda trial: trial[0], default=(0, None))
    return best if explained >= _MIN_EXPLAINED else None


def _cut_out(frame: np.ndarray, sign: int, cut: float, seed: tuple[int, int], reach: int) -> Marker | None:
    """The blob at the seed, down to a share `cut` of its height above its surroundings."""
    signed = sign * (frame.astype(np.float32) - _brightness(frame))
    around = np.median(signed[tuple(slice(max(at - 2 * reach, 0), at + 2 * reach, 2) for at in seed)])
    relief = signed - around
    if relief[seed] < 5:
        return None
    height = np.percentile(relief[_blob(relief >= 0.8 * relief[seed], *seed)], 75)
    shape = _blob(relief >= min(cut * height, relief[seed]), *seed).astype(np.uint8)
    if shape.mean() > 0.2:
        return None
    mask = cv2.dilate(shape, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    left, top, columns, rows = cv2.boundingRect(mask)
    box = np.s_[top : top + rows, left : left + columns]
    floor = float(around + (cut - 0.1) * height)
    patch = np.maximum(signed[box], floor)
    return Marker(patch, shape[box], mask[box].astype(np.float32), np.array([top, left]), sign, floor)


def _try_out(marker: Marker, frames: np.ndarray, reach: int, noise: float) -> tuple[float, Marker]:
    """The cosine between the frame differences and those that this marker's travel would make."""
    low = np.maximum(marker.corner - reach, 0)
    high = marker.corner + reach + marker.patch.shape
    zone = np.s_[low[0] : high[0], low[1] : high[1]]
    scores, drawn = [], []
    for frame in frames:
        place, score = marker.locate(frame, marker.corner, reach)
        top, left = place - low
        shift = np.array([[1, 0, left], [0, 1, top]], float)
        drawn.append(
            cv2.warpAffine(marker.shape * np.uint8(255 * (score > _MIN_MATCH)), shift, frame[zone].shape[::-1])
        )
        scores.append(score)
    products = np.zeros((2, 2))
    for (before, after), (was, now) in zip(pairwise(frames), pairwise(drawn), strict=True):
        seen = np.maximum(_difference(before, after, zone) - 2 * noise, 0)
        pair = np.array([seen.ravel(), cv2.GaussianBlur(cv2.absdiff(was, now), (5, 5), 1).ravel()])
        products += pair @ pair.T
    explained = products[0, 1] / np.sqrt(products[0, 0] * products[1, 1] + 1)
    return float(explained), replace(marker, usual_match=float(np.median(scores)))


def _brightness(frame: np.ndarray) -> float:
    """Taken off each frame, so that changes of light are not motion."""
    step = len(frame) // 50 + 1
    return float(np.median(frame[::step, ::step]))


def _difference(before: np.ndarray, after: np.ndarray, zone: tuple[slice, ...] = ()) -> np.ndarray:
    return np.abs(after[zone].astype(np.float32) - before[zone] - (_brightness(after) - _brightness(before)))


def _blob(pixels: np.ndarray, row: int, column: int) -> np.ndarray:
    labels = cv2.connectedComponents(pixels.astype(np.uint8), connectivity=4)[1]
    return labels == labels[row, column]


def _vertex(three: np.ndarray) -> float:
    return float((three[2] - three[0]) / max(2 * (2 * three[1] - three[0] - three[2]), 1e-9))
