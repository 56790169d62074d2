"""A chest marker in a video: found by frame differencing, then followed to a fraction of a pixel."""

import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from apps.core.errors import InputError
from apps.respiration.science.formats.reading import MAX_RATE_HZ, MIN_RATE_HZ, MIN_SAMPLES, Reading, check_rate
from apps.respiration.science.trace import Trace

MAX_FRAMES = 500_000
MAX_PIXELS = 4096 * 2304
_WORKING_PIXELS = 1280 * 720
_SAMPLED_FRAMES = 40
_MIN_MATCH = 0.6
_MIN_CONTRAST = 0.4
_MIN_TRAVEL_PIXELS = 0.75
# The decoder would also follow a playlist to other files or hosts, so only real containers reach it.
_CONTAINERS = (b"RIFF", b"\x1a\x45\xdf\xa3", b"\x00\x00\x01\xba", b"\x00\x00\x01\xb3", b"\x30\x26\xb2\x75")
_QUICKTIME_ATOMS = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_UNREADABLE = "This is not a readable video. Save it as MP4, AVI, MOV, MKV or WebM."
_STILL = "No moving marker was found. Film a marker that stands out from its background, with a fixed camera."


def track_video(
    name: str,
    content: bytes,
    *,
    mm_per_pixel: float | None,
    rate_hz: float | None,
    progress: Callable[[float, str], None],
) -> Reading:
    """The marker's travel along its main direction, from where it was first seen. `rate_hz` overrides the file's."""
    check_rate(rate_hz)
    if not content.startswith(_CONTAINERS) and content[4:8] not in _QUICKTIME_ATOMS:
        raise InputError(_UNREADABLE)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video")
        path.write_bytes(content)
        video = _Video.open(path)
        questions = {}
        if mm_per_pixel is None or not 0 < mm_per_pixel <= 100:
            questions["mm_per_pixel"] = f"{name} has no scale: give the millimetres a pixel at the marker, up to 100."
        if not rate_hz and not MIN_RATE_HZ <= video.rate_hz <= MAX_RATE_HZ:
            questions["rate_hz"] = f"{name} states no usable frame rate: give the number of frames a second."
        if questions or mm_per_pixel is None:
            raise InputError(" ".join(questions.values()), list(questions))
        marker = _find_marker(_sample_frames(video, progress))
        stamps, points = _follow(video, marker, progress)

    if rate_hz or not (np.diff(stamps) > 0).all():
        stamps = np.arange(len(stamps)) / (rate_hz or video.rate_hz)
    tracked = np.isfinite(points[:, 0])
    travel, direction = _main_travel(points * video.shrink, tracked)
    notes = [f"The marker's travel along its main direction was measured, with {direction} in the image positive."]
    if not tracked.all():
        notes.append(f"Frames in which the marker was not seen were marked as lost: {np.sum(~tracked):,}.")
    if len(stamps) < 0.9 * video.frames:
        notes.append(f"Only {len(stamps):,} of the {video.frames:,} frames that the file announces could be read.")
    return Reading(Trace(stamps - stamps[0], travel[:, None] * mm_per_pixel, tracked), notes)


@dataclass(frozen=True)
class _Video:
    path: Path
    rate_hz: float
    frames: int
    shrink: int
    """Pixels of the file to one of the frames that are worked on."""

    @classmethod
    def open(cls, path: Path) -> "_Video":
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
        pixels = capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        rate_hz, frames = capture.get(cv2.CAP_PROP_FPS), max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        readable = capture.isOpened() and pixels > 0
        capture.release()
        if not readable:
            raise InputError(_UNREADABLE)
        if pixels > MAX_PIXELS or frames > MAX_FRAMES:
            raise InputError(f"A video may have {MAX_FRAMES:,} frames of 4096 × 2304 pixels at most.")
        return cls(path, rate_hz, frames, int(np.ceil(np.sqrt(pixels / _WORKING_PIXELS))))

    def play(self, report: Callable[[float], None]) -> Iterator[cv2.VideoCapture]:
        """The decoder at each frame in turn. Only `picture` pays for converting one."""
        capture = cv2.VideoCapture(str(self.path), cv2.CAP_FFMPEG)
        try:
            for index in range(MAX_FRAMES + 1):
                if not capture.grab():
                    return
                if index % 100 == 0:
                    report(index / max(self.frames, index + 1))
                yield capture
            raise InputError(f"A video may have {MAX_FRAMES:,} frames at most.")
        finally:
            capture.release()

    def picture(self, capture: cv2.VideoCapture) -> np.ndarray:
        decoded, frame = capture.retrieve()
        if not decoded:
            raise InputError(_UNREADABLE)
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        if self.shrink > 1:
            grey = cv2.resize(grey, None, fx=1 / self.shrink, fy=1 / self.shrink, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(grey, (5, 5), 1)


@dataclass(frozen=True)
class _Marker:
    patch: np.ndarray
    mask: np.ndarray
    """The marker and a thin rim, so that the still background does not hold the match back."""
    corner: np.ndarray

    def locate(self, frame: np.ndarray, near: np.ndarray, reach: int) -> tuple[np.ndarray, float] | None:
        """The row and column of the patch's corner and how well it matches, if it is within reach."""
        low = np.maximum(np.round(near).astype(int) - reach, 0)
        high = np.round(near).astype(int) + reach + self.patch.shape
        window = frame[low[0] : high[0], low[1] : high[1]].astype(np.float32)
        if (np.array(window.shape) < np.array(self.patch.shape) + 2).any():
            return None
        inside = self.patch[self.mask > 0]
        weights = self.mask / len(inside)
        contrast = (self.patch - inside.mean()) * weights / inside.var()
        gain = cv2.matchTemplate(window, contrast, cv2.TM_CCORR)
        mean, square = (cv2.matchTemplate(image, weights, cv2.TM_CCORR) for image in (window, window * window))
        # Correlation, except that a likeness much fainter than the marker is marked down.
        scores = gain / np.sqrt(np.maximum((square - mean * mean) / inside.var(), (_MIN_CONTRAST / _MIN_MATCH) ** 2))
        row, column = np.unravel_index(np.argmax(scores), scores.shape)
        if scores[row, column] < _MIN_MATCH or not (0 < row < len(scores) - 1 and 0 < column < scores.shape[1] - 1):
            return None
        offset = _vertex(scores[row - 1 : row + 2, column]), _vertex(scores[row, column - 1 : column + 2])
        return low + np.array([row, column]) + offset, float(scores[row, column])


def _vertex(three: np.ndarray) -> float:
    return float((three[2] - three[0]) / max(2 * (2 * three[1] - three[0] - three[2]), 1e-9))


def _sample_frames(video: _Video, progress: Callable[[float, str], None]) -> np.ndarray:
    """Frames drawn at random from the whole video: even steps could all fall on one phase of the breath."""
    chance = random.Random(0)
    frames: list[np.ndarray] = []
    for index, capture in enumerate(video.play(lambda done: progress(0.3 * done, "Finding the marker"))):
        slot = index if index < _SAMPLED_FRAMES else chance.randrange(index + 1)
        if slot < _SAMPLED_FRAMES:
            frames[slot : slot + 1] = [video.picture(capture)]
    if len(frames) < MIN_SAMPLES:
        raise InputError(f"Fewer than {MIN_SAMPLES} frames of this video can be read.")
    chance.shuffle(frames)
    return np.array(frames)


def _find_marker(frames: np.ndarray) -> _Marker:
    """The patch that stands out from its surroundings where the frames differ most."""
    activity = np.zeros(frames.shape[1:], np.float32)
    for before, after in zip(frames, np.roll(frames, 1, axis=0), strict=True):
        difference = after.astype(np.float32) - before
        activity += np.abs(difference - np.median(difference[::8, ::8])) / len(frames)
    row, column = np.unravel_index(np.argmax(activity), activity.shape)
    if activity[row, column] < 1.5 * np.median(activity) + 2:
        raise InputError(_STILL)

    reach = min(activity.shape) // 3
    around = frames[:, max(row - reach, 0) : row + reach : 4, max(column - reach, 0) : column + reach : 4]
    backgrounds = np.median(around, axis=(1, 2))
    excess = frames[:, row, column] - backgrounds
    ranked = np.argsort(excess)
    # Not the very extreme, which may be a passing hand.
    chosen = max(ranked[2], ranked[-3], key=lambda frame: abs(excess[frame]))
    relief = (frames[chosen] - backgrounds[chosen]) * np.sign(excess[chosen])
    blob = _blob(relief >= relief[row, column] / 2, int(row), int(column))
    blob = _blob(relief >= min(0.6 * np.percentile(relief[blob], 90), relief[row, column]), int(row), int(column))
    if blob.mean() > 0.2:
        raise InputError(_STILL)
    mask = cv2.dilate(blob.astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    left, top, width, height = cv2.boundingRect(mask)
    box = np.s_[top : top + height, left : left + width]
    return _Marker(frames[chosen][box].astype(np.float32), mask[box].astype(np.float32), np.array([top, left]))


def _blob(pixels: np.ndarray, row: int, column: int) -> np.ndarray:
    labels = cv2.connectedComponents(pixels.astype(np.uint8), connectivity=4)[1]
    return labels == labels[row, column]


def _follow(video: _Video, marker: _Marker, progress: Callable[[float, str], None]) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's time, and the marker's place in it or NaN."""
    size = max(marker.patch.shape)
    stamps, rows = [], []
    near, seen = marker.corner, False
    for capture in video.play(lambda done: progress(0.3 + 0.7 * done, "Following the marker")):
        frame = video.picture(capture)
        match = marker.locate(frame, near, size // 2 + 4) if seen else None
        if not match or match[1] < 0.85:
            match = marker.locate(frame, near, max(3 * size, len(frame) // 3))
        seen = match is not None
        near = match[0] if match else near
        stamps.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        rows.append((*near, match[1] if match else 0))
    points, scores = np.array(rows)[:, :2], np.array(rows)[:, 2]
    if np.mean(scores > 0) < 0.25:
        raise InputError(_STILL)
    # A marker that is partly covered still matches, but worse than usual and in the wrong place.
    points[scores < max(_MIN_MATCH, np.median(scores[scores > 0]) - 0.12)] = np.nan
    return np.array(stamps), points


def _main_travel(points: np.ndarray, tracked: np.ndarray) -> tuple[np.ndarray, str]:
    """Pixels along the main direction, held through lost frames, and the name of the positive sense."""
    seen = points[tracked] - points[tracked][0]
    if len(seen) < MIN_SAMPLES:
        raise InputError(_STILL)
    direction = np.linalg.eigh(np.cov(seen.T))[1][:, -1]
    vertical = abs(direction[0]) >= abs(direction[1])
    travel = seen @ direction * np.sign(-direction[0] if vertical else direction[1])
    if np.ptp(np.percentile(travel, [1, 99])) < _MIN_TRAVEL_PIXELS:
        raise InputError(_STILL)
    return travel[np.maximum(np.cumsum(tracked) - 1, 0)], "up" if vertical else "right"
