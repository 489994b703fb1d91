import numpy as np
import pytest

from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.results import result_line
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from support.fuzzing import GOOD_FILES, spoiled


@pytest.mark.parametrize("count", [600, pytest.param(10_000, marks=pytest.mark.soak)])
def test_generated_bad_files_give_a_clear_error_or_finite_results(count, tmp_path):
    rng, pipeline, refused = np.random.default_rng(count), Pipeline(), 0
    settings = SourceSettings(camera_info=str(tmp_path / "camera.yaml"), camera_pose=str(tmp_path / "pose.txt"))
    for _ in range(count):
        victim = rng.choice(list(GOOD_FILES))
        for name, content in GOOD_FILES.items():
            (tmp_path / name).write_bytes(spoiled(content, rng) if name == victim else content)
        pipeline.reset()
        try:
            is_picture = victim.startswith("a.")
            source = open_source(
                str(tmp_path / (victim if is_picture else "keypoints.jsonl")),
                SourceSettings() if is_picture else settings,
                print,
            )
            for frame in source.frames:
                if isinstance(frame, Frame) and not is_picture:
                    result_line(0, pipeline.step(frame), frame.camera, 0)  # refuses NaN
        except HpeError:
            refused += 1
    print(f"\n{count} bad files: {refused} refused, and the rest read or skipped")
    assert 0.2 * count < refused < count
