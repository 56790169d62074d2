import cv2
import numpy as np
import pytest

from apps.core.errors import InputError
from apps.respiration.science.video import track_video

TIME = np.arange(120) / 30
BREATH = 12 * np.sin(2 * TIME)


def render(path, travel, *, level=240, texture=0, noise=2, radius=8, hidden=(), direction=(0, -1), size=(160, 120)):
    chance = np.random.default_rng(0)
    columns, rows = np.meshgrid(*map(np.arange, size))
    pattern = cv2.GaussianBlur(chance.normal(size=rows.shape), (0, 0), 2)
    background = 120 + texture * pattern / pattern.std()
    codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
    writer = cv2.VideoWriter(str(path), codec, 30, size)
    for index, (x, y) in enumerate(np.outer(travel, direction) + np.divide(size, 2)):
        cover = np.clip(radius + 0.5 - np.hypot(columns - x, rows - y), 0, 1) * (index not in hidden)
        frame = background + cover * (level - background) + chance.normal(0, noise, rows.shape)
        writer.write(cv2.cvtColor(frame.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR))
    writer.release()
    return path.read_bytes()


def track(content, mm_per_pixel=0.5, rate_hz=None):
    return track_video("chest", content, mm_per_pixel=mm_per_pixel, rate_hz=rate_hz, progress=lambda *_: None).trace


SCENES = {
    "bright.avi": (BREATH, {}),
    "dark_on_texture.mp4": (BREATH, {"level": 15, "texture": 25, "noise": 8}),
    "faint.mp4": (BREATH, {"level": 160, "noise": 6}),
    "small.avi": (BREATH, {"radius": 3, "texture": 15}),
    "large_and_shallow.mp4": (BREATH / 8, {"radius": 20, "texture": 15}),
    "pausing.mp4": (np.where(TIME < 2.5, 0, 12 * np.sin(4 * (TIME - 2.5))), {"texture": 20}),
    "oblique.mp4": (BREATH, {"direction": (0.8, 0.6), "texture": 20}),
    "hidden.mp4": (BREATH, {"hidden": range(40, 60), "texture": 20}),
}


@pytest.mark.parametrize("name", SCENES)
def test_the_marker_is_followed_to_half_a_pixel(tmp_path, name):
    travel, scene = SCENES[name]
    trace = track(render(tmp_path / name, travel, **scene))
    np.testing.assert_allclose(trace.time_s, TIME, atol=1e-3)
    assert list(np.flatnonzero(~trace.tracked)) == list(scene.get("hidden", ()))
    error = (trace.position[:, 0] / 0.5 - travel)[trace.tracked]
    assert np.abs(error - error.mean()).max() < 0.5


def test_texture_as_strong_as_the_marker_is_not_taken_for_it(tmp_path):
    error = track(render(tmp_path / "chest.mp4", BREATH, level=200, texture=30)).position[:, 0] / 0.5 - BREATH
    assert np.abs(error - error.mean()).max() < 0.75


def test_the_scale_is_asked_for_and_the_rate_can_be_given(tmp_path):
    content = render(tmp_path / "chest.avi", BREATH[:30])
    with pytest.raises(InputError) as refusal:
        track(content, mm_per_pixel=None)
    assert refusal.value.needs == ["mm_per_pixel"]
    assert track(content, rate_hz=10).rate_hz == pytest.approx(10)


@pytest.mark.parametrize("noise", [0, 10])
def test_a_still_video_is_refused(tmp_path, noise):
    with pytest.raises(InputError, match="No moving marker"):
        track(render(tmp_path / "still.mp4", np.zeros(40), texture=20, noise=noise))


@pytest.mark.parametrize("content", [b"", b"time,si", b"RIFF" + bytes(200), b"\0\0\0\x18ftypmp42" + bytes(200)])
def test_an_unreadable_video_is_refused(content):
    with pytest.raises(InputError, match="not a readable video"):
        track(content)
