from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hpe_ros.cli.bench.scenes import CrowdScene
from hpe_ros.common import boxes
from hpe_ros.detect.cpu import CpuNetwork
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.loading import load_detector
from hpe_ros.detect.mosaic import Mosaic, Rectangle, Tile
from hpe_ros.detect.whole_image import WholeImage
from hpe_ros.errors import HpeError
from hpe_ros.focus import Focus
from hpe_ros.lift.lifter import WEIGHTS
from hpe_ros.runtime.cpu import CpuModel
from hpe_ros.settings import Settings
from support import rtmo_stand_in as stand_in

FULL = Settings(precision="full")


def test_rtmo_is_decoded_in_the_images_own_pixels(tmp_path):
    network = CpuNetwork(PoseModel.inspect(stand_in.write(tmp_path / "rtmo.onnx")), FULL)
    image = stand_in.picture([(208, 272), (976, 400)], (1280, 720), radius=30)
    found = WholeImage(network, 0.1).detect(image, Focus.single_image(0.3))
    assert found.boxes == pytest.approx(np.tile([(208, 272), (976, 400)], 2) + 2 * np.array(stand_in.BOX))
    assert found.keypoints[0, :, :2] == pytest.approx((208, 272) + 2 * stand_in.SKELETON, abs=0.01)
    assert len(WholeImage(network, 0.1).detect(stand_in.picture([]), Focus.single_image(0.3))) == 0


def test_free_and_fixed_yolo_exports_find_the_same_people(data, sample_images):
    free, fixed = (
        load_detector(replace(FULL, model=str(data / "models" / name)), print).detect(
            sample_images[45], Focus.single_image(0.4)
        )
        for name in ("yolo11n-pose.onnx", "yolo11n-pose-640.onnx")
    )
    assert (free.scores > 0.5).sum() == 2
    assert free.keypoints == pytest.approx(fixed.keypoints, abs=0.05)


@pytest.mark.parametrize("count", [3, 5, 8])
def test_tile_borders_cut_nobody_short_in_a_single_image(yolo, count):
    """A network's box for someone cut by a border can stop a few pixels short of it."""
    found = load_detector(Settings(yolo), print).detect(CrowdScene(1920, 1080, count).image(0), Focus.single_image(0.5))
    heights = boxes.sizes(found.boxes[found.scores > 0.8])[:, 1]
    assert heights == pytest.approx([heights.max()] * count, rel=0.04)


def test_computing_the_heads_only_where_the_score_is_high_changes_no_result(yolo, sample_images):
    model = PoseModel.inspect(Path(yolo))
    graphs = [model.standard_graph(None, 0.02, sparse) for sparse in (False, True)]
    assert len(graphs[0].graph.node) != len(graphs[1].graph.node)
    networks = [CpuModel(graph.SerializeToString(), "full", 0) for graph in graphs]
    whole, people = Rectangle(0, 0, 884, 497), 0
    for image, width in zip(sample_images[::12], (256, 448, 704) * 4, strict=False):
        mosaic = Mosaic(width, 256, [Tile(whole, Rectangle(0, 0, width, 256))]).paint(image)
        dense, sparse = (network.run(mosaic)[0] for network in networks)
        assert sparse == pytest.approx(dense, abs=0.01)
        people += len(dense)
    assert people > 10
    assert len(networks[1].run(np.zeros_like(mosaic))[0]) == 0


def test_what_is_no_pose_model_is_refused_with_the_cause(tmp_path):
    (tmp_path / "text.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    (tmp_path / "empty.onnx").touch()
    cases = {
        "rtmo_s": "Did you mean rtmo-s",
        tmp_path / "text.onnx": "as an ONNX model",
        tmp_path / "empty.onnx": "no RTMO",
        WEIGHTS: "no RTMO",
    }
    for model, cause in cases.items():
        with pytest.raises(HpeError, match=cause):
            load_detector(Settings(str(model)), print)
