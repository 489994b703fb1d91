"""The people of the last frame, and how long and how well each has been carried since the network last saw them."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.filters import hungarian
from hpe_ros.common.geometry import length
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.detect.flow import Flowed
from hpe_ros.detect.merging import same_person
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections

# Seconds between looks. Shorter ones are more exact, and take more of the network.
NEAR_PERIOD, FAR_PERIOD = 0.13, 0.2  # at someone who gets the largest close-up, and at anyone else
PRESSING = 1.6  # a lateness from which a look comes before the scan, and may raise the frame's cost
LONGEST_CARRY = 0.3  # seconds for which flow alone may keep someone seen
_SAME_BOX = 0.99  # IoU with a track's last box, for the track to be this person's
_SAME_PERSON_IOU = 0.55  # of a fresh sighting and a carried person
_COARSER = 0.7  # a sighting smaller than this share of the last is worse than the carried joints,
_STALE_SECONDS = 0.22  # unless those are this old
_CARRIED_WEIGHT = 0.5  # against a fresh joint in the same place; higher is steadier, and lags more
_BLEND_REACH = 0.12  # of the person's size; a carried joint further than this from the fresh one has little say
# What is added to a person's lateness, for being
_URGENT = 2.0  # new, falling, or lost by the flow,
_EXPIRING = 1.0  # or about to be carried for too long.


class Carried(Records):
    box = Column(float, 4)
    score = Column(float)
    keypoints = Column(float, JOINT_COUNT, 3)
    size = Column(float)  # the box's longer side in the network's input, at the last look
    age = Column(float)  # seconds since then
    doubt = Column(float)  # that the flow has gathered since; at 1 a look is due
    is_followed = Column(bool)  # by the flow
    region = Column(float, 2, 2)  # two points that move with the box, for a network that needs them
    unchecked_for = Column(float)  # seconds since a second network was asked about them, where there is one
    track = Column(int)  # the row in this frame's Focus

    @staticmethod
    def just_seen(found: Detections, sizes: np.ndarray) -> "Carried":
        people = Carried.zeros(len(found))
        people.box, people.score, people.keypoints = found.boxes, found.scores, found.keypoints
        people.size, people.is_followed = sizes, True
        return people

    @property
    def detections(self) -> Detections:
        return Detections(self.box, self.score, self.keypoints)

    def tracked(self, focus: Focus) -> "Carried":
        """Those whom the tracker took on, each with their track."""
        if not (len(self) and len(focus.last_boxes)):
            return self[:0]
        iou = boxes.overlaps(self.box, focus.last_boxes)
        self.track = iou.argmax(1)
        return self[iou.max(1) > _SAME_BOX]

    def move(self, flowed: Flowed, elapsed: float) -> None:
        growth = length(boxes.sizes(flowed.people.boxes)) / (length(boxes.sizes(self.box)) + 1e-9)
        offsets = self.region - boxes.centres(self.box)[:, None]
        self.region = boxes.centres(flowed.people.boxes)[:, None] + growth[:, None, None] * offsets
        self.box, self.keypoints = flowed.people.boxes, flowed.people.keypoints
        self.age += elapsed
        self.doubt += flowed.doubts
        self.is_followed = flowed.followed & (self.age <= LONGEST_CARRY + 1e-6)

    def lateness(self, periods: np.ndarray | float, focus: Focus, elapsed: float) -> np.ndarray:
        """(N,) 1 where a look is just due, for people who are to get one every `periods` seconds."""
        urgent = focus.urgent[self.track] | ~self.is_followed
        return self.age / periods + self.doubt + _URGENT * urgent + _EXPIRING * (self.age + elapsed > LONGEST_CARRY)

    def merged(self, fresh: "Carried", looked_at: np.ndarray) -> "Carried":
        """With this frame's sightings. Someone who was `looked_at` (N,) and not found is carried no further."""
        carried, is_kept = self[self.is_followed], ~looked_at[self.is_followed]
        if not (len(carried) and len(fresh)):
            return Carried(np.concatenate([fresh.array, carried[is_kept].array]))
        both = Detections.joined([carried.detections, fresh.detections])
        same = same_person(both, np.zeros(len(both), bool))
        count = len(carried)
        iou = boxes.overlaps(carried.box, fresh.box)
        same = same[:count, count:] | same[count:, :count].T
        rows, columns = hungarian(-(iou + same) * (same | (iou > _SAME_PERSON_IOU)), 0)
        is_sound = is_kept & (carried.age < _STALE_SECONDS) & (carried.doubt < 1)
        outlasts = is_sound[rows] & (fresh.size[columns] < _COARSER * carried.size[rows])
        fresh.keypoints[columns, :, :2] = _blended(fresh[columns], carried[rows])

        use_carried = is_kept & ~same.any(1)  # otherwise the flow has slid onto someone else
        use_carried[rows] = outlasts
        use_fresh = np.ones(len(fresh), bool)
        use_fresh[columns] = ~outlasts
        return Carried(np.concatenate([fresh[use_fresh].array, carried[use_carried].array]))


def _blended(fresh: Carried, carried: Carried) -> np.ndarray:
    """(N, 17, 2). Each look errs differently, so the mean with the carried joints is better, where the two agree."""
    points = fresh.keypoints[..., :2]
    shifts = carried.keypoints[..., :2] - points
    reach = _BLEND_REACH * boxes.sizes(fresh.box).max(1, keepdims=True) + 1e-9
    weights = _CARRIED_WEIGHT * np.exp(-((length(shifts) / reach) ** 2))
    return np.asarray(points + weights[..., None] * shifts)
