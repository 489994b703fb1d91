"""Slow and dead cameras, falls, people at the lens, contradictions and jumps of the fixed frame."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros.common.geometry import Pose, quaternions
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame, floor_under
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.fusion import Fusion
from hpe_ros.io.rig import RigRun
from hpe_ros.io.rig_file import read_rig
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.files_of import write_calibration
from support.simulation import CAMERA, Detector, body, hips, mount, walker

FRONT, SIDE = mount(), mount(4, -4, 1.5, 90, 5)
STEP = 0.05


class Rigged:
    """A camera that sees `scene(t)`. Its reports come `lag` late, and `told(t)` is the error in its pose."""

    def __init__(self, pose, scene, period=STEP, lag=0.0, start=0.0, told=lambda _: Pose.identity(), edit=None):
        self.latest = None
        self._pose = pose if callable(pose) else lambda _: pose
        self._scene, self._period, self._lag, self._due, self._told, self._edit = scene, period, lag, start, told, edit
        self._pipeline, self._detector = Pipeline(), Detector(int(100 * self._pose(0).translation[2]))

    def report(self, now):
        while self._due + self._lag <= now + 1e-9:
            time, pose = self._due, self._pose(self._due)
            told, detections = self._told(time), self._detector(self._scene(time), pose)
            frame = Frame(time, CAMERA, detections=detections, pose=told @ pose, floor=told @ floor_under(pose))
            people = self._pipeline.step(frame)
            self.people = self._edit(time, people) if self._edit else people
            self.latest = CameraReport.of(self.people, CAMERA)
            self._due += self._period
        return self.latest


def fuse(seconds, *cameras):
    """Yields the time and the fused people. The first camera must be in step."""
    fusion = Fusion(len(cameras))
    for time in np.arange(0, seconds, STEP):
        reports = [camera.report(time) for camera in cameras]
        yield time, fusion.step(time, reports, reports[0])


def nobody(_):
    return []


def until(end, scene):
    return lambda time: scene(time) if time < end else []


def level_sigma(people):
    return np.sqrt(np.trace(people.covariances[0, :2, :2]))


@pytest.mark.parametrize("period", [0.35, 0.7, 1.5])
def test_a_late_view_is_carried_forward_with_more_doubt(period):
    def scene(time):
        return [walker((2.5, 1), (0.4, 0), time)]

    slow = Rigged(SIDE, scene, period, lag=period)
    for time, people in fuse(6, Rigged(FRONT, nobody), slow):
        if slow.latest:
            assert people.ids.tolist() == [1]
            assert people.unseen_for[0] == pytest.approx(time - slow.latest.stamp)
            assert level_sigma(people) > level_sigma(slow.people)
            assert np.linalg.norm(people.positions[0] - hips(scene(time)[0])) < 2.5 * level_sigma(people)
            assert people.viewpoints[0] == pytest.approx(SIDE.translation)


@pytest.mark.parametrize("period", [0.35, 1.0])
def test_a_late_view_neither_doubles_nor_drags_someone_who_turns(period):
    def scene(time):
        return [walker((4, -1), (0, 1), time) if time < 2.5 else walker((4, 1.5), (0, -1), time - 2.5)]

    for time, people in fuse(5, Rigged(FRONT, scene), Rigged(SIDE, scene, period, lag=period)):
        assert people.ids.tolist() == [1]
        assert people.unseen_for[0] == 0
        assert np.linalg.norm(people.positions[0] - hips(scene(time)[0])) < 0.35


def test_a_late_cameras_person_is_not_taken_for_a_neighbour():
    cameras = Rigged(FRONT, lambda _: [body(5, 1)]), Rigged(SIDE, lambda _: [body(3.2, 0)], 1.0, lag=1.0)
    assert all(len(people) == 2 for time, people in fuse(5, *cameras) if time >= 1)


def test_one_glimpse_given_many_times_stays_a_glimpse():
    slow = Rigged(SIDE, until(0.1, lambda _: [body(4, 0)]), 0.7)
    for time, people in fuse(2, Rigged(FRONT, nobody), slow):
        assert len(people) == (time < 0.69)


def fall(time, up_at=np.inf, heading=90):
    """Down at 1.5 s. After `up_at` they get up, and walk off."""
    if time > up_at + 1:
        return [walker((4, 0), (0.8, 0.6), time - up_at - 1)]
    lean = 88 * min(np.clip((time - 1.5) / 0.6, 0, 1), np.clip(1 - (time - up_at), 0, 1))
    return [body(4, 0, heading, lean=lean)]


@pytest.mark.parametrize("other", ["sees it", "sees nobody", "comes late", "is slow"])
def test_one_cameras_fall_is_one_fallen_person_who_lies(other):
    second = {
        "sees it": Rigged(SIDE, fall),
        "sees nobody": Rigged(SIDE, nobody),
        "comes late": Rigged(SIDE, fall, start=3),
        "is slow": Rigged(SIDE, fall, 0.7, lag=0.7),
    }[other]
    for time, people in fuse(5, Rigged(FRONT, fall), second):
        assert people.ids.tolist() == [1]
        if time > 3:
            assert (people[0].fallen, people[0].posture) == (True, "lying")


def test_a_fall_that_lifts_as_sitting_is_taken_on():
    def says_fallen(time, people):
        return replace(people, fallen=people.fallen | (time > 1), postures=np.full(1, 5 if time > 1 else 3))

    def seated(_):
        return [body(4, 0, legs=((1, 0, 0), (1, 0, 0)))]

    *_, (_, people) = fuse(2, Rigged(FRONT, seated, edit=says_fallen), Rigged(SIDE, nobody))
    assert (people[0].fallen, people[0].posture) == (True, "lying")


def test_someone_fallen_is_kept_with_an_honest_unseen_for():
    for time, people in fuse(10, Rigged(FRONT, until(3.01, fall)), Rigged(SIDE, until(4.01, fall), start=3)):
        if time > 4.3:
            assert (people.ids.tolist(), people[0].fallen, people[0].posture) == ([1], True, "lying")
            assert people.unseen_for[0] == pytest.approx(time - 4, abs=0.01)
            assert people.positions[0, :2] == pytest.approx((4, 0), abs=0.5)


@pytest.mark.parametrize("sees_from", [0, 4.8])
def test_nobody_stays_fallen_when_only_another_camera_sees_them_get_up(sees_from):
    first = Rigged(FRONT, until(3, fall))
    second = Rigged(SIDE, until(7, lambda time: fall(time, up_at=4)), start=sees_from)
    for time, people in fuse(12, first, second):
        assert set(people.ids) <= {1}
        if time > 6:
            assert first.people.fallen.all() and len(first.people) == 1
            assert not people.fallen.any()
    assert not len(people)


def approach(time):
    return [walker((3, 0), (-1, 0), min(time, 2.2))]


def test_someone_at_a_lens_is_reported_for_as_long_as_that_camera_keeps_them():
    near = Rigged(FRONT, until(2, approach))
    for time, people in fuse(10, Rigged(SIDE, nobody), near):
        assert people.ids.tolist() == [1]
        if time > 2.3:
            assert people.positions[0] == pytest.approx(near.people.positions[0], abs=0.05)
            assert people.unseen_for[0] == pytest.approx(near.people.unseen_for[0])
            assert not people.fallen[0]


def test_someone_at_a_lens_is_let_go_once_another_camera_sees_them_elsewhere():
    def there_and_away(time):
        return approach(time) if time < 3 else [walker((0.8, 0), (1, 0), time - 3)]

    near = Rigged(FRONT, until(2, approach))
    for _, people in fuse(11, Rigged(mount(2, -5, 1.5, 90, 5), until(6, there_and_away)), near):
        assert set(people.ids) <= {1}
    assert (len(near.people), len(people)) == (1, 0)


def test_a_fusion_that_starts_late_reports_whom_a_camera_keeps():
    camera = Rigged(FRONT, until(3, fall))
    report = camera.report(6.0)
    (person,) = Fusion(1).step(report.stamp, [report], report)
    assert (person.fallen, person.posture) == (True, "lying")
    assert person.unseen_for == pytest.approx(camera.people.unseen_for[0])


def test_a_second_reading_of_a_body_that_another_camera_sees_is_nobody_new():
    def twice(time):
        return [body(4, 0)] + [body(4.1, 0.08)] * int(time > 1)

    front = Rigged(FRONT, twice)
    assert all(people.ids.tolist() == [1] for _, people in fuse(2, front, Rigged(SIDE, lambda _: [body(4, 0)])))
    assert len(front.people) == 2


def test_a_wrong_range_along_the_ray_to_a_known_body_is_nobody_new():
    def too_far(_, people):
        shift = 0.8 * (people.positions - FRONT.translation)
        grown = people.positions[:, None] + 1.8 * (people.joints - people.positions[:, None]) + shift[:, None]
        return replace(people, positions=people.positions + shift, joints=grown, heights=1.8 * people.heights)

    def scene(_):
        return [body(4, 0)]

    cameras = Rigged(SIDE, scene), Rigged(mount(8, 1, 1.4, 190), scene), Rigged(FRONT, scene, start=1, edit=too_far)
    assert all(people.ids.tolist() == [1] for _, people in fuse(2, *cameras))


@pytest.mark.parametrize("newcomer", [body(4, 0.6), body(2.8, 0), body(6, 0.5)], ids=["beside", "before", "behind"])
def test_someone_whom_one_camera_sees_next_to_a_known_body_is_reported_at_once(newcomer):
    front = Rigged(FRONT, lambda time: [body(4, 0), newcomer] if time > 0.99 else [body(4, 0)])
    for time, people in fuse(1.5, front, Rigged(SIDE, lambda _: [body(4, 0)])):
        assert len(people) == (2 if time > 0.99 else 1)


def jump(metres, degrees, at=2.01, seconds=1e-6):
    def told(time):
        share = np.clip((time - at) / seconds, 0, 1)
        turn = Rotation.from_euler("z", share * degrees, degrees=True).as_matrix()
        return Pose(turn, share * np.array([metres, 0.3 * metres, 0]))

    return told


@pytest.mark.parametrize(
    ("told", "period", "lag", "start"),
    [
        (jump(0.5, 0), STEP, 0.0, 0.02),
        (jump(10, 120), STEP, 0.0, 0.005),
        (jump(3, -40, seconds=0.1), 0.07, 0.03, 0.02),
        (jump(3, 60), 0.35, 0.35, 0.1),
        (jump(3, 60), STEP, 0.0, 3.0),
    ],
    ids=["small", "large", "spread", "slow camera", "camera starts later"],
)
def test_people_move_with_a_jump_of_the_fixed_frame(told, period, lag, start):
    bodies = [body(5, 0.5), body(5, -2.5)]
    first = Rigged(lambda time: mount(0.3 * time), lambda _: bodies[:1], told=told)
    second = Rigged(lambda time: mount(0.3 * time, -3, 1.5, 25), lambda _: bodies, period, lag, start, told)
    for time, people in fuse(4.5, first, second):
        assert people.ids.tolist() == ([1, 2] if second.latest else [1])
        misses = np.linalg.norm(people.positions - told(time).apply(hips(np.array(bodies)))[: len(people)], axis=1)
        assert misses.max() < 0.4
        if time > 1:
            assert np.linalg.norm(people.velocities[0]) < 0.25
    assert misses[0] < (0.06 if lag < 0.1 else 0.2)


def test_a_wall_cameras_people_stay_when_a_robots_fix_jumps():
    robot, wall = Rigged(FRONT, lambda _: [body(4, 1)], told=jump(-5, 0)), Rigged(SIDE, lambda _: [body(4, -1)])
    for _, people in fuse(3, robot, wall):
        assert len(people) == 2
    assert people.positions[:, :2] == pytest.approx(np.array([(-1, -0.5), (4, -1)]), abs=0.3)


def recorded_rig(folder, stamps, optional=False):
    """The side camera sees someone, and the front one nobody. `stamps` has each one's frames."""
    entries = []
    for name, pose, bodies in (("front", FRONT, []), ("side", SIDE, [body(4, 0)])):
        people = [{"keypoints": points.tolist()} for points in Detector()(bodies, pose).keypoints]
        lines = [{"frame": index, "stamp": stamp, "people": people} for index, stamp in enumerate(stamps[name])]
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
        np.savetxt(folder / f"{name}.txt", np.r_[pose.translation, quaternions(pose.rotation)][None])
        files = {"source": f"{name}.jsonl", "camera_info": str(write_calibration(folder)), "camera_pose": f"{name}.txt"}
        entries.append({"name": name} | files | ({"optional": True} if optional else {}))
    (folder / "rig.yaml").write_text(json.dumps({"cameras": entries}))
    said = []
    return list(RigRun(folder / "rig.yaml", Settings(), SourceSettings(), said.append).steps()), said


def test_a_slow_recording_leaves_no_empty_list(tmp_path):
    steps, said = recorded_rig(tmp_path, {"front": np.arange(0, 4, 0.1), "side": np.arange(0, 4.5, 1.0)})
    assert all(step.people.ids.tolist() == [1] and step.complete for step in steps)
    assert said == ["Fewer than 3 frames a second are processed, so falls may be missed."]


@pytest.mark.parametrize("optional", [False, True])
@pytest.mark.parametrize("out", ["front", "side"])
def test_a_recording_with_an_outage_is_incomplete_unless_it_is_optional(tmp_path, out, optional):
    stamps = np.arange(60) / 10
    steps, said = recorded_rig(
        tmp_path, {"front": stamps, "side": stamps} | {out: np.delete(stamps, range(20, 45))}, optional
    )
    assert [step.frame.stamp for step in steps] == pytest.approx(stamps)
    assert [step.index for step in steps] == list(range(60))
    assert all(step.complete for step in steps[:20] + steps[45:])
    assert {step.complete for step in steps[26:41]} == {optional}
    assert len(said) == 1 and out in said[0]


def test_optional_is_true_or_false(tmp_path):
    rig = tmp_path / "rig.yaml"
    rig.write_text("cameras: [{name: a}, {optional: True}, {optional: no}]")
    assert [camera.optional for camera in read_rig(rig)] == [False, True, False]
    rig.write_text("cameras: [{optional: perhaps}]")
    with pytest.raises(HpeError, match="true or false"):
        read_rig(rig)
