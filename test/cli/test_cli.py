import json
import os
import resource
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from hpe_ros.cli.main import main
from hpe_ros.common.geometry import Pose
from hpe_ros.io import sample
from hpe_ros.io.sources.pictures import list_images
from hpe_ros.io.sources.video import open_video
from support.bags import write_bag
from support.files_of import run, write_calibration, write_keypoints, write_video
from support.simulation import capsule_depth, mount

BUILT_IN = ("--model", "blazepose")
HALF_CAMERA = sample.CAMERA.resized(884, 497)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_video_gives_the_documented_result_a_video_and_coco_results(sample_images, tmp_path, capsys):
    video = write_video(tmp_path / "prise de vue é.mp4", sample_images[35:47], 15)
    lines = run(video, *BUILT_IN, "--video", "out.mp4", "--coco", "coco.json")
    assert "60 degree field of view" in capsys.readouterr().err
    assert [line["frame"] for line in lines] == list(range(12))
    assert [line["stamp"] for line in lines] == pytest.approx(np.arange(12) / 15, abs=1e-3)
    shapes = {
        "box": (4,),
        "keypoints": (17, 3),
        "joints": (17, 3),
        "position": (3,),
        "covariance": (9,),
        "velocity": (3,),
        "forward": (3,),
        "id": (),
    }
    assert len(lines[-1]["people"]) == 2
    for person in lines[-1]["people"]:
        assert {name: np.shape(person[name]) for name in shapes} == shapes
        assert person["position"] == pytest.approx(np.mean(person["joints"][11:13], 0), abs=1e-3)
        assert {"posture", "gestures", "fallen", "score"} <= person.keys()
    written = [frame.image for frame in open_video(tmp_path / "out.mp4", None).frames]
    assert len(written) == 12
    assert written[-1].shape[1] > 1.3 * 884
    assert {entry["image_id"] for entry in json.loads((tmp_path / "coco.json").read_text())} == set(range(12))


def test_a_result_can_be_read_back_as_keypoints(tmp_path):
    first = run(write_keypoints(tmp_path / "in.jsonl"), "--camera-info", write_calibration(tmp_path))
    shutil.copy("result.jsonl", "first.jsonl")
    again = run("first.jsonl", "--camera-info", write_calibration(tmp_path), "--video", "out.mp4")
    assert np.array(again[-1]["people"][0]["joints"]) == pytest.approx(
        np.array(first[-1]["people"][0]["joints"]), abs=0.01
    )


def test_grey_deep_and_exif_rotated_images_show_the_same_people(yolo, sample_images):
    picture = sample_images[45]
    cv2.imwrite("clean.png", picture)
    cv2.imwrite("deep.png", picture.astype(np.uint16) * 257)
    cv2.imwrite("grey.PNG", cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(picture[..., ::-1]).copy()).save("phone.jpg", exif=exif, quality=97)
    boxes = [
        np.array(sorted(p["box"] for p in run(name, "--model", yolo)[0]["people"]))
        for name in ("clean.png", "deep.png", "grey.PNG", "phone.jpg")
    ]
    assert len(boxes[0]) == 2
    for other in boxes[1:]:
        assert other == pytest.approx(boxes[0], abs=12)


def test_a_phone_videos_rotation_tag_and_variable_rate_are_honoured(tmp_path):
    picture = np.zeros((64, 96, 3), np.uint8)
    picture[:20, :20] = 255
    data = bytearray(write_video(tmp_path / "a.mp4", [picture] * 6, 10).read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -(1 << 16), 0], ">i4").tobytes()
    # Two runs of frame durations in place of one, which makes the box and each box around it 8 bytes longer.
    table = data.index(b"stts") - 4
    tick = int.from_bytes(data[table + 20 : table + 24], "big")
    data[table + 12 : table + 24] = np.array([2, 3, tick, 3, tick // 2], ">u4").tobytes()
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        start = data.rindex(box) - 4
        data[start : start + 4] = (int.from_bytes(data[start : start + 4], "big") + 8).to_bytes(4, "big")
    (tmp_path / "phone.mp4").write_bytes(data)
    frames = list(open_video(tmp_path / "phone.mp4", None).frames)
    assert frames[0].image.shape == (96, 64, 3)
    assert frames[0].image[10, -10].min() > 200
    assert [frame.stamp for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.35, 0.4])


def test_a_folder_is_read_in_natural_order_and_a_bad_picture_is_skipped(sample_images, tmp_path, capsys):
    (folder := tmp_path / "frames").mkdir()
    for number, picture in zip((1, 2, 10, 11), sample_images[42:], strict=False):
        cv2.imwrite(str(folder / f"frame{number}.jpg"), picture)
    for name in ("frame3.jpg", "._frame1.jpg", "notes.txt"):
        (folder / name).write_text("no picture")
    assert [path.stem for path in list_images(folder)] == ["frame1", "frame2", "frame3", "frame10", "frame11"]
    lines = run(folder, *BUILT_IN, status=1)
    assert "frame3.jpg" in capsys.readouterr().err.splitlines()[-1]
    assert [line["frame"] for line in lines] == [0, 1, 3, 4]
    assert {person["id"] for person in lines[0]["people"]} <= {person["id"] for person in lines[-1]["people"]}


def test_unrelated_pictures_in_a_folder_share_no_people(data, yolo, tmp_path):
    (folder := tmp_path / "stills").mkdir()
    for path in list_images(data / "coco/images")[:12]:
        cv2.imwrite(str(folder / path.name), cv2.resize(cv2.imread(str(path)), (640, 480)))
    ids = [person["id"] for line in run(folder, "--model", yolo) for person in line["people"]]
    assert len(ids) == len(set(ids)) > 10


def test_real_depth_agrees_with_the_people_it_is_read_at(data, yolo):
    folder = data / "rgbd"
    lines = run(folder / "color", "--depth", folder / "depth", "--camera-info", folder / "camera.yaml", "--model", yolo)
    depth = cv2.imread(str(list_images(folder / "depth")[-1]), cv2.IMREAD_UNCHANGED) / 1000
    assert len(lines[-1]["people"]) == 2
    for person in lines[-1]["people"]:
        u, v, _ = np.mean([person["keypoints"][joint] for joint in (5, 6, 11, 12)], 0).astype(int)
        trunk = np.mean([person["joints"][joint][2] for joint in (5, 6, 11, 12)])
        assert "depth" in person["range_source"]
        assert -0.05 < trunk - np.median(depth[v - 5 : v + 5, u - 5 : u + 5]) < 0.3


def test_a_truncated_video_keeps_the_results_so_far(sample_images, tmp_path, capsys):
    video = write_video(tmp_path / "cut.avi", sample_images[40:70], 15, "MJPG")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 4])
    assert 4 < len(run(video, *BUILT_IN, status=1)) < 10
    assert "cut short" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lost.mp4"], "does not exist"),
        (["text.mp4"], "as a video"),
        (["empty"], "holds no images"),
        (["sample", "--model", "rtmo-x"], "neither a file nor"),
        (["sample", "--min-score", "2"], "min_score must be"),
        (["sample", "--profil", "near"], "Did you mean --profile"),
        (["sample", "--camera-info", "text.mp4"], "text.mp4"),
        (["in.jsonl", "--output", "in.jsonl"], "also an input"),
        (["in.jsonl", "--output", "link.jsonl"], "also an input"),
        (["in.jsonl", "--output", "lost/out.jsonl"], "does not exist"),
        (["in.jsonl", "--output", "a.mp4", "--video", "a.mp4"], "two outputs"),
    ],
)
def test_bad_input_is_one_message_and_nothing_is_lost(arguments, cause, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    (tmp_path / "link.jsonl").symlink_to(write_keypoints(tmp_path / "in.jsonl"))
    for name in ("text.mp4", "earlier.jsonl"):
        (tmp_path / name).write_text("keep me")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert main(["run", "--output", "earlier.jsonl", *arguments]) != 0
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_a_small_file_that_claims_to_be_huge_is_refused_under_a_memory_cap():
    Image.new("1", (12_000, 12_000)).save("bomb.png")
    command = [sys.executable, "-m", "hpe_ros", "run", "bomb.png", *BUILT_IN]
    cap = 400 << 20  # decoded, it would take 432 MB by itself
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    assert result.returncode == 1
    assert "12000 x 12000" in result.stderr


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_brings_its_calibration_depth_and_late_tf(storage, sample_images, tmp_path):
    stamps, still = [10**18 + index * 10**8 for index in range(12)], [sample_images[45]] * 12
    write_bag(tmp_path / "plain", still, stamps, HALF_CAMERA, storage=storage)
    plain = run("plain", *BUILT_IN)[-1]
    assert plain["calibrated"]
    assert plain["stamp"] == stamps[-1] / 1e9

    bodies = 0.9 * np.array([person["joints"] for person in plain["people"]])
    depth = (1000 * capsule_depth(bodies, Pose.identity(), HALF_CAMERA, wall=30)).astype(np.uint16)
    write_bag(
        tmp_path / "robot",
        still,
        stamps,
        HALF_CAMERA,
        mount(),
        depth,
        storage=storage,
        odometry=lambda stamp: Pose(np.eye(3), np.array([0, (stamp - 10**18) / 1e9, 0])),
    )
    lines = run("robot", *BUILT_IN)
    assert len(lines) == 12
    for person, before in zip(lines[-1]["people"], plain["people"], strict=True):
        assert "depth" in person["range_source"]
        assert person["position"][2] == pytest.approx(0.9 * before["position"][2], rel=0.03)
        assert person["velocity"][0] == pytest.approx(-1, abs=0.25)  # still in the image of a robot that moves left


def test_a_bag_with_several_cameras_lists_them(sample_images, tmp_path, capsys):
    write_bag(
        tmp_path / "two", sample_images[:2], [10**9, 2 * 10**9], HALF_CAMERA, topics=("/camera/left", "/camera/right")
    )
    assert main(["run", "two", *BUILT_IN]) == 1
    assert "--topic: /camera/left, /camera/right" in capsys.readouterr().err
    assert len(run("two", *BUILT_IN, "--topic", "camera/right")) == 2


def test_the_benchmark_reports_every_stage_and_draws(tmp_path):
    assert (
        main(
            [
                "bench",
                *BUILT_IN,
                "--sizes",
                "640x480",
                "--people",
                "1",
                "--frames",
                "10",
                "--output",
                "b.json",
                "--plots",
                "b.png",
            ]
        )
        == 0
    )
    rows = json.loads((tmp_path / "b.json").read_text())
    assert {"library", "cli"} <= {row["interface"] for row in rows}
    assert all(row["found"] == 1 and row["stages"] and row["memory_mb"] > 0 for row in rows)
    assert cv2.imread("b.png") is not None
