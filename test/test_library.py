"""The names that `hpe_ros` itself offers."""

import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from hpe_ros import Camera, Detections, Frame, HpeError, People, Person, Pipeline, Pose, Settings
from support.files_of import CALIBRATION_TEXT, POSE_TEXT
from support.simulation import CAMERA, Detector, body, mount, walker, watch


@pytest.fixture(scope="module")
def people():
    return watch(lambda time: [walker((5, -2), (0, 1), time), body(4, 1, 135)], 1.5, mount(pitch=10))[-1][2]


def test_importing_the_package_loads_nothing_heavy():
    program = "import sys, hpe_ros; assert hpe_ros.__version__ and 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_library_pages_examples_run(sample_images, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs/library.md").read_text()
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("street.jpg", sample_images[45])
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 15, (1280, 720))
    for image in sample_images[45:48]:
        video.write(cv2.resize(image, (1280, 720)))
    video.release()
    Path("camera.yaml").write_text(CALIBRATION_TEXT)
    Path("pose.txt").write_text(POSE_TEXT)
    found = Detector()([body(4, 0)], mount())
    names = {"boxes": found.boxes, "scores": found.scores, "keypoints": found.keypoints}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
        assert capsys.readouterr().out
    assert len(names["people"]) == 1


def test_a_person_is_their_row_of_the_arrays(people):
    assert [person.id for person in people] == people.ids.tolist() == [1, 2]
    for row, person in enumerate([people[0], people[np.int64(-1)]]):
        assert isinstance(person, Person)
        assert person.forward == pytest.approx(people.forward[row])
        assert person.footprint == pytest.approx(people.footprints[row])
        assert person.path == pytest.approx(people.paths[row])
    assert people[1].forward == pytest.approx((-0.707, 0.707, 0), abs=0.2)
    assert [person.posture for person in people] == ["walking", "standing"]
    with pytest.raises(IndexError, match="not an id"):
        people[2]


def test_a_mask_or_a_slice_gives_people(people):
    for some in (people[1:], people[people.ids == 2], people[[1]]):
        assert isinstance(some, People)
        assert some.forward == pytest.approx(people.forward[1:])


def test_paths_move_with_the_frame_of_reference(people):
    optical = people.in_optical_frame()
    assert people.scene.camera.apply(optical.paths) == pytest.approx(people.paths)
    assert optical.distances == pytest.approx(people.distances)


def test_people_print_briefly(people):
    assert re.fullmatch(r"<People at 1.47 s: 2>\n  <Person 1: 5.\d m away, walking>\n  <Person 2: .*>", str(people))
    assert len(str(people[np.zeros(50, int)]).splitlines()) == 12


def test_a_result_is_not_changed_by_later_frames():
    pipeline, detector = Pipeline(), Detector()
    first = pipeline.step(Frame(0, CAMERA, detections=detector([body(4, 0)], mount())))
    before = {name: np.copy(value) for name, value in vars(first).items() if name != "scene"}
    pipeline.step(Frame(0.1, CAMERA, detections=detector([body(4, 0.1, stride=1)], mount())))
    assert all(np.array_equal(getattr(first, name), value) for name, value in before.items())


@pytest.mark.parametrize("nobody", [Detections(), Detections([], [], []), Detections(*[np.array([])] * 3)])
def test_empty_detections_are_nobody(nobody):
    people = Pipeline().step(Frame(0, CAMERA, detections=nobody))
    assert list(people) == []
    assert people.paths.shape == (0, 6, 3)


def test_a_path_will_do_as_the_model(yolo, sample_images):
    assert len(Pipeline(Settings(model=Path(yolo), profile="near")).step(Frame.from_image(sample_images[45]))) == 2


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Detections(np.zeros(4), [0.9], np.zeros((1, 17, 3))), "N x 4"),
        (lambda: Detections(np.zeros((1, 4)), [0.9], np.zeros((1, 17, 2))), "N x 17 x 3"),
        (lambda: Detections(np.zeros((2, 4)), [0.9], np.zeros((1, 17, 3))), "2 boxes"),
        (lambda: Frame.from_image("missing.jpg"), "missing.jpg"),
        (lambda: Frame.from_image(None), "NumPy array"),
        (lambda: Frame.from_image(np.zeros((90, 120, 4), np.uint8)), "BGR"),
        (lambda: Pipeline("blazepose"), "Settings"),
        (lambda: Pipeline().step(np.zeros((90, 120, 3), np.uint8)), "from_image"),
        (lambda: Pipeline().step(Frame(0, CAMERA, np.zeros((90, 120, 3), np.uint8))), "120 x 90"),
        (lambda: Pipeline().step(Frame(0, "camera.yaml", detections=Detections())), "Camera"),
        (lambda: Pipeline().step(Frame(0, CAMERA, detections=Detections(), pose=np.eye(4))), "Pose"),
        (lambda: Pipeline().step(Frame(0, CAMERA, detections=Detections(), pose=Pose(np.eye(4), [0] * 3))), "3 x 3"),
        (lambda: Camera.from_file("missing.yaml"), "missing.yaml"),
    ],
)
def test_a_mistake_gets_an_error_that_names_it(mistake, cause):
    with pytest.raises(HpeError, match=cause):
        mistake()
