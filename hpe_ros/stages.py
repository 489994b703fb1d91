"""What passes between the pipeline's stages. `Pipeline.step` shows their order.

T is the number of tracks, and N that of the tracks which this frame shows. Those N are always the first rows.
Lengths are metres and times seconds. 3D is along the axes of the frame of the results. A "standard" length is
that of a body of `STANDARD_HEIGHT`: times the person's scale, it is a real one.

A value holds until the next frame, since its arrays may be views of a stage's own state.
"""

from dataclasses import dataclass

import numpy as np

from hpe_ros.frame import Detections
from hpe_ros.people import Scene


@dataclass(frozen=True)
class Tracks:
    """Who is tracked in this frame, by one camera or by several."""

    ids: np.ndarray  # (T,) of the tracks, each of which follows one body; `People.ids` may move between them
    unseen_for: np.ndarray  # (T,) 0 for the first N
    intervals: np.ndarray  # (N,) since the sighting before this one; a nominal time for a new track
    is_new: np.ndarray  # (N,)
    ages: np.ndarray  # (N,) from the first sighting to the one before this
    seen: np.ndarray  # (N, 17) the joints that show
    aspect_ratios: np.ndarray  # (N,) width over height of the box, with the image set upright

    @property
    def count(self) -> int:
        """N."""
        return len(self.intervals)


@dataclass(frozen=True)
class Matched(Tracks):
    """One camera's tracks, with the detection of each that it shows."""

    detections: Detections  # (N)
    elapsed: float  # since the last frame
    expired_ids: np.ndarray  # of the people who have been unseen for so long that they are forgotten now


@dataclass(frozen=True)
class Lifted:
    """Standard bodies, as far from the camera as such a body would have to be."""

    joints: np.ndarray  # (N, 17, 3) from the camera
    up: np.ndarray  # (N, 3) where each pose suggests that up is
    joint_errors: np.ndarray  # (N, 17) the expected distance from the truth, mid-hips aligned
    range_sigmas: np.ndarray  # (N,) as a ratio
    side_sigmas: np.ndarray  # (N,) of the mid-hip, across the ray


@dataclass(frozen=True)
class Poses:
    """Measured poses, before the skeleton is fitted."""

    joints: np.ndarray  # (N, 17, 3) standard, around the mid-hip
    errors: np.ndarray  # (N, 17) standard
    up: np.ndarray  # (3,) against gravity


@dataclass(frozen=True)
class Sizes:
    scales: np.ndarray  # (T,) each person's height over the standard one
    sigmas: np.ndarray  # (T,) as a ratio
    range_sources: np.ndarray  # (T,) RangeSource flags


@dataclass(frozen=True)
class Located:
    """Where this frame alone puts each person."""

    poses: Poses
    sizes: Sizes
    offsets: np.ndarray  # (N, 3) from the camera to the mid-hip
    side_sigmas: np.ndarray  # (N,) across the ray
    range_sigmas: np.ndarray  # (N,) along it, of the error that is new with each frame
    drift_sigmas: np.ndarray  # (N,) along it, of the error that lasts a moment
    bias_sigmas: np.ndarray  # (T,) along it and as a ratio, of the error that lasts as long as the track
    rescaled: np.ndarray  # (N,) the ratio by which earlier ranges now turn out wrong
    place_evidence: np.ndarray  # (N,) log odds, below 0 where the floor or depth says that nobody can be there


@dataclass(frozen=True)
class Motion:
    """Where everyone is, after filtering."""

    scene: Scene
    sizes: Sizes
    positions: np.ndarray  # (T, 3) the mid-hip
    velocities: np.ndarray  # (T, 3)
    covariances: np.ndarray  # (T, 3, 3)
    velocity_covariances: np.ndarray  # (T, 3, 3)
    viewpoints: np.ndarray  # (T, 3) the camera that each range is measured from
    expected_in_view: np.ndarray  # (T,) for someone unseen: whether the camera should have shown them


@dataclass(frozen=True)
class Bodies:
    """Fitted skeletons. Someone unseen keeps their last."""

    joints: np.ndarray  # (T, 17, 3) standard, around the mid-hip
    joint_errors: np.ndarray  # (T, 17) standard
    joint_velocities: np.ndarray  # (T, 17, 3) standard m/s, relative to the mid-hip
    rotations: np.ndarray  # (T, 16, 3, 3) of `links.LINK_NAMES`
    angles: np.ndarray  # (T, 20) radians, of `links.ANGLE_NAMES`


@dataclass(frozen=True)
class Sight:
    """How well the people were seen."""

    confidences: np.ndarray  # (N, 17) of the keypoints
    focal_length: float  # pixels
    elapsed: float  # since the last frame; infinite for a single image


@dataclass(frozen=True)
class Behaviour:
    """Arrays of T rows. `People` documents those that it has too."""

    postures: np.ndarray
    posture_confidences: np.ndarray
    gestures: np.ndarray
    gesture_confidences: np.ndarray
    pointing_sides: np.ndarray
    attentive: np.ndarray
    attention_confidences: np.ndarray
    fallen: np.ndarray
    fall_confidences: np.ndarray
    is_down: np.ndarray  # fallen, or perhaps falling
    turn_rates: np.ndarray
    paths: np.ndarray
    path_sigmas: np.ndarray
    approach_times: np.ndarray
    approach_distances: np.ndarray
