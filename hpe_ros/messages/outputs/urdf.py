"""A URDF with REP-155's links and joints, at one person's size."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from hpe_ros.common.links import HINGES
from hpe_ros.fit.link_frames import FRAME_NAMES, PARENTS

_RADII = {"shoulder": 0.04, "elbow": 0.033, "hip": 0.065, "knee": 0.045, "waist": 0.12}  # at the standard height
_HEAD_RADIUS = 0.1
_FAR_ENDS = {"shoulder": "elbow", "elbow": "wrist", "hip": "knee", "knee": "ankle", "waist": "torso"}


def body_urdf(name: str, offsets: np.ndarray, scale: float) -> str:
    """`offsets` (26, 3) place each frame in its parent, in the order of PARENTS."""
    offset = dict(zip(PARENTS, offsets, strict=True))
    # At rest the neck and the head are straight above the torso, however they are held now.
    offset |= {frame: np.array([0, 0, np.linalg.norm(offset[frame])]) for frame in ("r_head", "head")}
    hinges = {hinge.child: hinge for hinge in HINGES}
    robot = Element("robot", name=f"human_{name}")
    for frame in FRAME_NAMES:
        link = SubElement(robot, "link", name=f"{frame}_{name}")
        side, part = (frame[:2], frame[2:]) if "_" in frame else ("", frame)
        if part in _RADII:
            bone = offset[side + _FAR_ENDS[part]]
            _add_visual(link, bone / 2, "cylinder", radius=_RADII[part] * scale, length=float(np.linalg.norm(bone)))
        elif frame == "head":
            _add_visual(link, np.zeros(3), "sphere", radius=_HEAD_RADIUS * scale)
    for child, parent in PARENTS.items():
        hinge = hinges.get(child)
        joint = SubElement(
            robot, "joint", name=f"{hinge.name if hinge else child}_{name}", type="revolute" if hinge else "fixed"
        )
        SubElement(joint, "parent", link=f"{parent}_{name}")
        SubElement(joint, "child", link=f"{child}_{name}")
        SubElement(joint, "origin", xyz=_triple(offset[child]))
        if hinge:
            SubElement(joint, "axis", xyz=_triple(np.array(hinge.axis)))
            SubElement(
                joint, "limit", lower=repr(hinge.limits[0]), upper=repr(hinge.limits[1]), effort="100", velocity="10"
            )
    return tostring(robot, encoding="unicode")


def _add_visual(link: Element, centre: np.ndarray, shape: str, **sizes: float) -> None:
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=_triple(centre))
    SubElement(SubElement(visual, "geometry"), shape, {key: f"{size:.3f}" for key, size in sizes.items()})
    SubElement(SubElement(visual, "material", name="body"), "color", rgba="0.85 0.75 0.65 1")


def _triple(values: np.ndarray) -> str:
    return " ".join(f"{value + 0.0:.4f}" for value in values.round(4))
