"""Reads and checks keypoint labels in COCO's form."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.files import read_json
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.errors import HpeError

_BODY_SHARE = 0.53  # of its box that a person covers, for labels without an area


@dataclass(frozen=True)
class CocoLabels:
    """The images and the annotations of a label file."""

    files: dict[int, Path]  # by image id
    people: list[dict[str, Any]]  # each with image_id, keypoints, num_keypoints, bbox, area and iscrowd


def read_coco_labels(path: Path, images: Path | None = None) -> CocoLabels:
    """`images` is their folder; by default images/ beside the file. A bad entry is refused by its index."""
    content = read_json(path)
    if not isinstance(content, dict) or not all(
        isinstance(content.get(key), list) and content[key] for key in ("images", "annotations")
    ):
        raise HpeError(f'{path} is no COCO label file: it needs "images" and "annotations".')
    folder = images or (path.parent / "images" if (path.parent / "images").is_dir() else path.parent)
    files: dict[int, Path] = {}
    sizes: dict[int, np.ndarray] = {}
    people = []
    for key in ("images", "annotations"):
        for index, entry in enumerate(content[key]):
            try:
                if key == "annotations":
                    people.append(_person(entry, sizes))
                    continue
                if entry["id"] in files:
                    raise ValueError("its id is used twice")
                files[entry["id"]] = file = folder / entry["file_name"].replace("\\", "/")
                sizes[entry["id"]] = np.array([entry.get("width", np.inf), entry.get("height", np.inf)], float)
                if not file.is_file():
                    raise ValueError(f"{file} does not exist; --images names the folder")
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                name = f" (id {entry['id']})" if isinstance(entry, dict) and "id" in entry else ""
                reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)
                raise HpeError(f"{path}, {key}[{index}]{name}: {reason}.") from error
    return CocoLabels(files, people)


def _person(entry: dict[str, Any], sizes: dict[int, np.ndarray]) -> dict[str, Any]:
    if entry["image_id"] not in sizes:
        raise ValueError(f"there is no image with the id {entry['image_id']}")
    crowd = int(bool(entry.get("iscrowd")))
    values = [0] * 3 * JOINT_COUNT if crowd and not entry.get("keypoints") else entry["keypoints"]
    keypoints = np.array(values, float)
    if keypoints.size != 3 * JOINT_COUNT or not np.isfinite(keypoints).all():
        raise ValueError(f"keypoints must be {3 * JOINT_COUNT} finite numbers, x, y and visibility for each COCO joint")
    keypoints = keypoints.reshape(-1, 3)
    if not np.isin(keypoints[:, 2], (0, 1, 2)).all():
        raise ValueError("a keypoint's visibility must be 0, 1 or 2")
    labelled = keypoints[keypoints[:, 2] > 0, :2]
    size = sizes[entry["image_id"]]
    if (abs(labelled) > 1e6).any() or (np.isfinite(size).all() and (abs(labelled - size / 2) > size).any()):
        raise ValueError("a keypoint lies far outside its image")
    if len(labelled) > 2 and labelled.max() <= 1:
        raise ValueError("keypoints must be in pixels, not from 0 to 1")
    corners = boxes.around(keypoints[None])[0]
    box = np.array(entry.get("bbox") or [*corners[:2], *boxes.sizes(corners)], float)
    if box.shape != (4,) or not np.isfinite(box).all() or box[2:].min() < 0:
        raise ValueError("bbox must be x, y, width and height")
    return {
        "image_id": entry["image_id"], "keypoints": keypoints.ravel().tolist(), "num_keypoints": len(labelled),
        "bbox": box.tolist(), "area": float(entry.get("area") or _BODY_SHARE * box[2] * box[3]), "iscrowd": crowd,
    }  # fmt: skip
