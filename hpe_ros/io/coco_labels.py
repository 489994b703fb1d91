"""Reads and checks keypoint labels in COCO's form."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.files import read_json
from hpe_ros.common.json_values import flag, identifier, numbers
from hpe_ros.common.skeleton import JOINT_NAMES
from hpe_ros.errors import HpeError
from hpe_ros.io.joint_names import coco_order

ImageId = int | str

_BODY_SHARE = 0.53  # of its box that a person covers, for labels without an area


@dataclass(frozen=True)
class CocoLabels:
    """The images and the annotations of a label file, with the keypoints in COCO's order."""

    files: dict[ImageId, Path]
    people: list[dict[str, Any]]  # each with image_id, keypoints, num_keypoints, bbox, area and iscrowd


def read_coco_labels(path: Path, images: Path | None = None) -> CocoLabels:
    """`images` is their folder; by default images/ beside the file. A bad entry is refused by its index."""
    content = read_json(path)
    if not isinstance(content, dict) or not all(
        isinstance(content.get(key), list) and content[key] for key in ("images", "annotations")
    ):
        raise HpeError(f'{path} is no COCO label file: it needs "images" and "annotations".')
    folder = images or (path.parent / "images" if (path.parent / "images").is_dir() else path.parent)
    files: dict[ImageId, Path] = {}
    sizes: dict[ImageId, np.ndarray] = {}
    categories: dict[int | str, _Skeleton | None] = {}
    people = []
    for key in ("categories", "images", "annotations"):
        for index, entry in enumerate(content[key] if isinstance(content.get(key), list) else []):
            try:
                if key == "categories":
                    names = entry.get("keypoints")
                    categories[identifier(entry.get("id", 1))] = _Skeleton(names) if names else None
                elif key == "images":
                    image = identifier(entry["id"])
                    if image in files:
                        raise ValueError("its id is used twice")
                    files[image] = file = folder / entry["file_name"].replace("\\", "/")
                    sizes[image] = np.array([entry.get("width", np.inf), entry.get("height", np.inf)], float)
                    if not file.is_file():
                        raise ValueError(f"{file} does not exist; --images names the folder")
                elif skeleton := _skeleton_of(entry, categories):
                    people.append(_person(entry, sizes, skeleton))
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
                name = f" (id {entry['id']})" if isinstance(entry, dict) and "id" in entry else ""
                reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)
                raise HpeError(f"{path}, {key}[{index}]{name}: {reason}.") from error
    if not any(person["num_keypoints"] and not person["iscrowd"] for person in people):
        raise HpeError(f"{path} labels nobody's keypoints, outside crowds.")
    return CocoLabels(files, people)


class _Skeleton:
    """A category's keypoints."""

    def __init__(self, names: Sequence[str] = JOINT_NAMES) -> None:
        self.count = len(names)
        self.order = coco_order(list(names))


_COCO = _Skeleton()


def _skeleton_of(entry: dict[str, Any], categories: dict[int | str, _Skeleton | None]) -> _Skeleton | None:
    """None for a thing of another category, such as a chair that is labelled beside the people."""
    named = [skeleton for skeleton in categories.values() if skeleton]
    if not named:
        return _COCO
    category = identifier(entry["category_id"]) if "category_id" in entry else ""
    own = categories.get(category)
    if own is None and category in categories and not entry.get("keypoints"):
        return None
    if own is None and any(other.order != named[0].order for other in named):
        raise ValueError("its category_id must say in which order its keypoints are")
    return own or named[0]


def _person(entry: dict[str, Any], sizes: dict[ImageId, np.ndarray], skeleton: _Skeleton) -> dict[str, Any]:
    image = identifier(entry["image_id"])
    if image not in sizes:
        raise ValueError(f"there is no image with the id {image}")
    crowd = int(flag(entry.get("iscrowd"), "iscrowd"))
    values = [0] * 3 * skeleton.count if crowd and not entry.get("keypoints") else entry["keypoints"]
    keypoints = numbers(values, "keypoints (x, y and visibility for each joint)", (skeleton.count, 3))[skeleton.order]
    if not np.isin(keypoints[:, 2], (0, 1, 2)).all():
        raise ValueError("a keypoint's visibility must be 0, 1 or 2")
    labelled = keypoints[keypoints[:, 2] > 0, :2]
    size = sizes[image]
    if (abs(labelled) > 1e6).any() or (np.isfinite(size).all() and (abs(labelled - size / 2) > size).any()):
        raise ValueError("a keypoint lies far outside its image")
    if len(labelled) > 2 and labelled.max() <= 1:
        raise ValueError("keypoints must be in pixels, not from 0 to 1")
    corners = boxes.around(keypoints[None])[0]
    box = np.array(entry.get("bbox") or [*corners[:2], *boxes.sizes(corners)], float)
    if box.shape != (4,) or not np.isfinite(box).all() or box[2:].min() < 0:
        raise ValueError("bbox must be x, y, width and height")
    area = float(numbers(entry.get("area") or 0, "area", ()))
    if area < 0:
        raise ValueError("area must not be negative")
    return {
        "image_id": image, "keypoints": keypoints.ravel().tolist(), "num_keypoints": len(labelled),
        "bbox": box.tolist(), "area": float(area or _BODY_SHARE * box[2] * box[3]), "iscrowd": crowd,
    }  # fmt: skip
