"""Videos as cameras and editors leave them, network cameras, and devices."""

import gc
import threading
import time

import cv2
import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.rig_file import read_rig
from hpe_ros.io.sources import stream
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source import Skipped
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.io.sources.video import open_video
from support.videos import RATE, encode, number_of, numbered, rtsp_camera

UNEVEN = [*range(20), *range(41, 60)]
WHOLE = {
    "plain.mp4": {},
    "trimmed.mp4": {"ticks": range(-6, 40)},  # as `-ss -c copy` leaves it: an edit list hides the first frames
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "longer sound.mkv": {"sound": 5},
    "longer sound.mp4": {"sound": 5},
    "uneven.mkv": {"ticks": UNEVEN, "sound": 3},
    "uneven.avi": {"ticks": UNEVEN, "codec": "mjpeg"},
    "live.mkv": {"live": "1"},
    "reordered.avi": {},
    "broadcast.ts": {},
    "raw.h264": {},
    "caméra 100%d.flv": {},
}
CONTAINERS = {
    "a.mkv": {"cluster_time_limit": "400"},
    "mjpeg.mkv": {"codec": "mjpeg", "cluster_time_limit": "400"},
    "a.mp4": {"movflags": "faststart"},
    "a.avi": {"codec": "mjpeg"},
}


def opened(name):
    return open_source(str(name), SourceSettings(), print)


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_video_gives_every_frame_at_its_time(name, tmp_path):
    ticks = [tick for tick in WHOLE[name].get("ticks", range(60)) if tick >= 0]
    source = opened(encode(tmp_path / name, **WHOLE[name]))
    frames = list(source.frames)
    assert [number_of(frame.image) for frame in frames] == ticks
    assert [frame.stamp for frame in frames] == pytest.approx(np.array(ticks) / RATE, abs=0.002)
    if name.startswith(("plain", "trimmed", "longer", "reordered")):
        assert (source.count, source.rate) == (len(ticks), RATE)


@pytest.mark.parametrize("name", CONTAINERS)
@pytest.mark.parametrize("share", [0.5, 0.85])
def test_a_cut_video_gives_its_frames_and_then_an_error(name, share, tmp_path):
    data = encode(tmp_path / name, **CONTAINERS[name]).read_bytes()
    (tmp_path / name).write_bytes(data[: int(share * len(data))])
    frames = []
    with pytest.raises(HpeError, match=r"cut short: it gave \d+ of 60"):
        frames.extend(opened(tmp_path / name).frames)
    assert len(frames) > 60 * share - 6


@pytest.mark.parametrize("name", [*CONTAINERS, "a.ts"])
@pytest.mark.parametrize("place", [0.3, 0.45, 0.6])
def test_frames_lost_to_damage_are_told_of_and_keep_their_numbers(name, place, tmp_path):
    data = bytearray(encode(tmp_path / name, **CONTAINERS.get(name, {})).read_bytes())
    start, size = int(place * len(data)), len(data) // 10
    data[start : start + size] = bytes(size)
    (tmp_path / name).write_bytes(data)
    if name == "a.avi":  # its frames have no stamps that would show where
        with pytest.raises(HpeError, match="damaged"):
            list(opened(tmp_path / name).frames)
        return
    frames = list(opened(tmp_path / name).frames)
    lost = [frame for frame in frames if isinstance(frame, Skipped)]
    assert 4 < len(lost) < 25
    assert "is damaged" in lost[0].reason
    assert (len(frames), number_of(frames[-1].image)) == (60, 59)


def test_pixels_that_are_not_square_are_made_so_with_either_calibration(tmp_path):
    path = encode(tmp_path / "a.mp4", range(2), aspect="4/3")
    shown = Camera(128, 64, 100, 100, 63.5, 31.5)
    frame = next(open_video(path, None).frames)
    assert frame.camera == Camera.assumed(128, 64)
    assert frame.image[4:12, 32:39].std() < 4  # the patch is wider by a third
    for calibration in (shown, Camera(96, 64, 75, 100, 47.5, 31.5)):
        camera = next(open_video(path, calibration).frames).camera
        assert (camera.width, camera.fx, camera.fy, camera.cx) == pytest.approx((128, 100, 100, 63.5))


@pytest.mark.parametrize(
    ("matrix", "as_shown"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_the_display_matrix_turns_and_mirrors_after_stretching(matrix, as_shown, tmp_path):
    path = encode(tmp_path / "a.mp4", range(3), aspect="4/3")
    plain = list(opened(path).frames)
    data = bytearray(path.read_bytes())
    at = data.index(b"tkhd") + 44
    data[at : at + 20] = (np.array([*matrix[:2], 0, *matrix[2:]]) << 16).astype(">i4").tobytes()
    path.write_bytes(data)
    for frame, before in zip(opened(path).frames, plain, strict=True):
        assert np.array_equal(frame.image, as_shown(before.image))


def test_a_thermal_video_is_stretched_over_its_own_range(tmp_path):
    def thermal(index):
        return 29000 + 5 * numbered(index)[..., 0].astype(np.uint16)

    path = encode(tmp_path / "a.mkv", range(2), "ffv1", pictures=thermal, pixels="gray16le")
    assert next(opened(path).frames).image[..., 0] == pytest.approx(numbered(0)[..., 0], abs=6)


def test_frames_are_freed_without_the_garbage_collector(tmp_path):
    frames = opened(encode(tmp_path / "a.mp4")).frames
    gc.collect()
    gc.disable()
    try:
        assert sum(1 for _ in frames) == 60
        assert sum(type(thing).__name__ == "VideoFrame" for thing in gc.get_objects()) < 5
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("name", "content"), [("notes.txt", b"P0: 707 0 604\n" * 200), ("a.mp4", b""), ("a.mkv", b"x")]
)
def test_what_is_no_video_is_refused(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HpeError, match=r"no video|can't be opened as a video"):
        list(opened(tmp_path / name).frames)


def test_a_slow_reader_of_a_network_camera_gets_the_newest_frame():
    with rtsp_camera(600) as url:
        source = opened(url)
        before = threading.active_count()
        first = next(source.frames)
        time.sleep(1)
        second = next(source.frames)
        source.frames.close()
    assert (source.live, source.count) == (True, None)
    steps = round((second.stamp - first.stamp) * RATE)
    assert steps > 10
    assert (number_of(second.image) - number_of(first.image)) % 60 == steps % 60
    assert threading.active_count() < before


@pytest.mark.parametrize("then_silent", [False, True])
def test_a_network_camera_that_hangs_up_or_falls_silent_is_an_error(then_silent, monkeypatch):
    monkeypatch.setattr(stream, "_SILENT_SECONDS", 1.0)
    frames = []
    with rtsp_camera(55, then_silent=then_silent) as url, pytest.raises(HpeError, match="stopped sending"):
        frames.extend(opened(url).frames)
    assert number_of(frames[-1].image) >= 53


def test_a_refusal_names_its_cause_and_not_the_password():
    with rtsp_camera(0, "401 Unauthorized") as url, pytest.raises(HpeError, match="401") as error:
        opened(url.replace("//", "//admin:secret@") + "?token=secret")
    assert "secret" not in str(error.value)
    with pytest.raises(HpeError, match="no rtsp://"):
        opened(url.replace("rtsp", "http"))


def test_a_rig_file_keeps_a_streams_address(tmp_path):
    (tmp_path / "rig.yaml").write_text("cameras:\n  - source: rtsp://127.0.0.1/camera")
    assert read_rig(tmp_path / "rig.yaml")[0].source == "rtsp://127.0.0.1/camera"


def test_a_device_is_read_through_v4l2_until_it_stops(monkeypatch, tmp_path):
    path, real, asked = encode(tmp_path / "a.avi", range(3), "mjpeg"), cv2.VideoCapture, []
    monkeypatch.setattr(cv2, "VideoCapture", lambda *arguments: asked.append(arguments) or real(str(path)))
    monkeypatch.chdir(tmp_path)
    source, frames = opened("2"), []
    with pytest.raises(HpeError, match="camera 2 stopped"):
        frames.extend(source.frames)
    assert (asked, source.live) == ([(2, cv2.CAP_V4L2)], True)
    assert [number_of(frame.image) for frame in frames if isinstance(frame, Frame)] == [0, 1, 2]
