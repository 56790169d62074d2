"""A breathing trace from a video of a chest marker."""

import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.respiration.science.formats.reading import MAX_RATE_HZ, MIN_RATE_HZ, MIN_SAMPLES, Reading, check_given_rate
from apps.respiration.science.trace import Trace
from apps.respiration.science.video.marker import Marker, find_marker

MAX_FRAMES = 500_000
MAX_PIXELS = 4096 * 2304
_WORKING_PIXELS = 1280 * 720
_SAMPLED_FRAMES = 40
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
    progress: Progress,
) -> Reading:
    """The marker's travel along its main direction, from where it was first seen. `rate_hz` overrides the file's."""
    check_given_rate(rate_hz)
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
        marker = find_marker(_sample_frames(video, progress))
        if marker is None:
            raise InputError(_STILL)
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


def _sample_frames(video: _Video, progress: Progress) -> np.ndarray:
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


def _follow(video: _Video, marker: Marker, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's time, and the marker's place in it or NaN."""
    stamps, points = [], []
    near = marker.corner
    for capture in video.play(lambda done: progress(0.3 + 0.7 * done, "Following the marker")):
        place = marker.follow(video.picture(capture), near)
        near = near if place is None else place
        stamps.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        points.append((np.nan, np.nan) if place is None else tuple(place))
    return np.array(stamps), np.array(points)


def _main_travel(points: np.ndarray, tracked: np.ndarray) -> tuple[np.ndarray, str]:
    """Pixels along the main direction, held through lost frames, and the name of the positive sense."""
    if tracked.sum() < max(MIN_SAMPLES, len(tracked) / 4):
        raise InputError(_STILL)
    seen = points[tracked] - points[tracked][0]
    direction = np.linalg.eigh(np.cov(seen.T))[1][:, -1]
    vertical = abs(direction[0]) >= abs(direction[1])
    travel = seen @ direction * np.sign(-direction[0] if vertical else direction[1])
    if np.ptp(np.percentile(travel, [1, 99])) < _MIN_TRAVEL_PIXELS:
        raise InputError(_STILL)
    return travel[np.maximum(np.cumsum(tracked) - 1, 0)], "up" if vertical else "right"
