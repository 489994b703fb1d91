"""What the detector tells the tracker, beside the people: where the network looked, and all that it found there."""

from dataclasses import dataclass, field

import numpy as np

from hpe_ros.frame import Detections

_SHARP = 1e3  # a zoom at which anyone is large


@dataclass(frozen=True)
class Looks:
    """K looks at one image, and their M sightings, however weak or repeated. A look that found nobody tells too."""

    areas: np.ndarray  # (K, 4) pixels
    zooms: np.ndarray  # (K,) times someone's size in pixels, it is 1 where the network begins to notice them
    turns: np.ndarray  # (K,) clockwise quarter turns
    is_overview: np.ndarray  # (K,) of the whole image, which is how networks are trained
    boxes: np.ndarray  # (M, 4)
    scores: np.ndarray  # (M,)
    found_in: np.ndarray  # (M,) which look

    @staticmethod
    def of_everything(found: Detections) -> "Looks":
        """For a detector that doesn't say where it looked."""
        return Looks(
            areas=np.array([[-np.inf, -np.inf, np.inf, np.inf]]),
            zooms=np.array([_SHARP]),
            turns=np.zeros(1, int),
            is_overview=np.ones(1, bool),
            boxes=found.boxes,
            scores=found.scores,
            found_in=np.zeros(len(found), int),
        )


@dataclass(frozen=True, eq=False)
class Findings(Detections):
    """Detections, with the looks that they rest on. Those that optical flow has carried rest on earlier ones."""

    looks: Looks = field(kw_only=True)


def looks_behind(found: Detections) -> Looks:
    return found.looks if isinstance(found, Findings) else Looks.of_everything(found)
