import json

import cv2
import numpy as np
import pytest

from support.files_of import run, write_video

torch = pytest.importorskip("torch")

from hpe_ros.cli.main import main  # noqa: E402
from hpe_ros.common import boxes  # noqa: E402
from hpe_ros.detect import gpu  # noqa: E402
from hpe_ros.detect.graph import PoseModel  # noqa: E402
from hpe_ros.evaluation.coco import score_coco  # noqa: E402
from hpe_ros.io.coco_labels import read_coco_labels  # noqa: E402
from hpe_ros.lift.lifter import WEIGHTS  # noqa: E402
from hpe_ros.runtime import engines  # noqa: E402
from hpe_ros.train import pose, pose_maps  # noqa: E402
from hpe_ros.train.lifter_network import MEMORY_SECONDS, MEMORY_WIDTH, LifterNetwork  # noqa: E402
from hpe_ros.train.pose_data import pictures_of  # noqa: E402
from hpe_ros.train.selecsls import SIZES, PoseNetwork  # noqa: E402


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_lifter_trains_alike_from_one_seed_and_runs(data, tmp_path):
    for name in ("a.onnx", "b.onnx"):
        assert main(["train", "lifter", str(data / "mocap/cmu.npz"), "--steps", "12", "--output", name]) == 0
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
    assert (tmp_path / "a.onnx").stat().st_size == pytest.approx(WEIGHTS.stat().st_size, rel=0.01)
    assert WEIGHTS.stat().st_size < 5 * 10**6
    assert run(data / "clips/kitti_stills_a/keypoints.jsonl", "--lifter", "a.onnx")[0]["people"]


def test_the_lifter_runs_frame_by_frame_as_it_was_trained_on_sequences():
    torch.manual_seed(0)
    network, features, elapsed = LifterNetwork(), torch.rand(3, 6, 71), torch.rand(3, 6) / 3
    torch.nn.init.normal_(network.head.weight, std=0.02)
    memory = torch.zeros(3, len(MEMORY_SECONDS), MEMORY_WIDTH)
    for step in range(6):
        joints, _, _, memory = network(features[:, step], elapsed[:, step], memory)
    assert torch.allclose(joints, network.sequences(features, elapsed, torch.ones(3, 6))[0][:, -1], atol=1e-4)


def test_decoding_the_ideal_maps_of_the_coco_labels(data):
    labels, found = read_coco_labels(data / "coco/person_keypoints.json"), []
    for picture in pictures_of(labels):
        rows = pose_maps.decode(
            torch.from_numpy(pose_maps.draw_targets(picture.labels, 640, 640)[0]), logits=False
        ).numpy()
        found += [
            {"image_id": picture.id, "score": float(row[4]), "keypoints": row[5:].tolist()}
            for row in rows
            if row[4] > 0.5
        ]
    ap = score_coco(labels, found).figures["ap"]
    print(f"ideal maps: AP {ap}")
    assert ap >= 90


@pytest.mark.parametrize("size", SIZES)
def test_each_size_draws_the_maps(size):
    assert PoseNetwork(size)(torch.zeros(2, 3, 64, 96)).shape == (2, pose_maps.CHANNELS, 8, 12)


@pytest.mark.timeout(1800)  # minutes of training, on a slow CPU
def test_a_network_learns_from_a_recording_resumes_and_finds_its_people(sample_images, tmp_path, monkeypatch, capsys):
    video = write_video(tmp_path / "clip.mp4", sample_images[30:46], 15)
    command = [
        "train",
        "pose",
        "clip.mp4",
        "--teacher",
        "blazepose",
        "--side",
        "384",
        "--steps",
        "500",
        "--batch",
        "8",
        "--augment",
        "0.2",
    ]
    save = pose.save_checkpoint

    def stop_after_saving(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(pose, "_CHECKPOINT_SECONDS", 1.0)
        patch.setattr(pose, "save_checkpoint", stop_after_saving)
        assert main(command) == 130
    done = torch.load("pose.training/checkpoint.pt", weights_only=True)["losses"]
    assert main(command) == 0
    assert torch.load("pose.training/checkpoint.pt", weights_only=True)["losses"][: len(done)] == done
    report = json.loads(capsys.readouterr().out)
    assert report["measured on"] == "2 held-back pictures, model-labelled"
    assert {"ap", "ms_a_frame"} <= report["pose.onnx"].keys() & report["teacher"].keys()
    assert all(
        cv2.imread(str(path)) is not None for path in ("pose.training/loss.png", "pose.training/sample-0000.jpg")
    )

    student, teacher = (
        np.array([p["keypoints"] for p in run(video, "--model", model)[10]["people"]])
        for model in ("pose.onnx", "blazepose")
    )
    assert len(student) == len(teacher) == 2
    assert boxes.overlaps(boxes.around(student), boxes.around(teacher)).max(1).min() > 0.5
    trt = pytest.importorskip("tensorrt_rtx")
    graph = gpu.engine_graph(PoseModel.inspect(tmp_path / "pose.onnx"), 0.1, half=True)
    assert engines.build_engine(trt, graph, for_this_gpu=False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"keypoints": [1, 2, 2]}, "51 finite numbers"),
        ({"image_id": 9}, "no image with the id 9"),
        ({"keypoints": [900, 5, 2] * 17}, "far outside"),
    ],
)
def test_bad_labels_are_refused_before_training_with_the_entry(change, cause, tmp_path, capsys):
    cv2.imwrite("a.jpg", np.zeros((64, 64, 3), np.uint8))
    good = {"id": 7, "image_id": 1, "keypoints": [9, 9, 2] * 17}
    labels = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 64, "height": 64}],
        "annotations": [good, good | change],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    assert main(["train", "pose", "labels.json"]) == 1
    message = capsys.readouterr().err
    assert "labels.json, annotations[1] (id 7)" in message
    assert cause in message
    assert not (tmp_path / "pose.training").exists()


def test_a_network_learns_from_coco_labels(data, tmp_path, capsys):
    labels = json.loads((data / "coco/person_keypoints.json").read_text())
    people = [p for p in labels["annotations"] if p["num_keypoints"] >= 15 and p["bbox"][3] > 250][:4]
    chosen = {person["image_id"] for person in people}
    few = {
        "images": [i for i in labels["images"] if i["id"] in chosen],
        "annotations": [p for p in labels["annotations"] if p["image_id"] in chosen],
    }
    (tmp_path / "few.json").write_text(json.dumps(few))
    options = ["--side", "192", "--steps", "500", "--batch", "8", "--augment", "0", "--validation", "0"]
    assert main(["train", "pose", "few.json", "--images", str(data / "coco/images"), *options]) == 0
    assert json.loads(capsys.readouterr().out)["pose.onnx"]["ap50"] > 50
