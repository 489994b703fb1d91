"""COCO's keypoint AP and AR, which match by object keypoint similarity (OKS), through pycocotools."""

import contextlib
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from hpe_ros.common.skeleton import JOINT_COUNT, LIMB_JOINTS
from hpe_ros.errors import HpeError
from hpe_ros.evaluation.clip import run_lines
from hpe_ros.evaluation.pose_metrics import score_2d
from hpe_ros.evaluation.records import MALFORMED, Record, read_coco_results, read_result
from hpe_ros.evaluation.scores import Curve, Scores
from hpe_ros.frame import Frame
from hpe_ros.io.coco_labels import CocoLabels, read_coco_labels
from hpe_ros.io.sources.pictures import open_pictures
from hpe_ros.settings import Settings


def evaluate_coco(path: Path, images: Path | None, settings: Settings, result: Path | None = None) -> Scores:
    """Scores `result`, or else a run with `settings` on each image alone, against the labels file `path`."""
    labels = read_coco_labels(path, images)
    if result and (found := read_coco_results(result)) is not None:
        if strangers := [person["image_id"] for person in found if person["image_id"] not in labels.files]:
            raise HpeError(f"{result} has people in the image {strangers[0]}, which {path} doesn't list.")
        return score_coco(labels, found)
    if result:
        lines = read_result(result)
    else:
        source = open_pictures(list(labels.files.values()), None, 1.0)
        stills = (replace(frame, continues=False) if isinstance(frame, Frame) else frame for frame in source.frames)
        lines = list(run_lines(replace(source, frames=stills), settings))
    ids = list(labels.files)
    by_name = {file.name: image for image, file in labels.files.items()}
    try:
        found = [
            {
                "image_id": by_name[line["file"]] if result else ids[line["frame"]],
                "keypoints": np.ravel(person["keypoints"]).tolist(),
                "score": float(person["score"]),
            }
            for line in lines
            for person in line["people"]
            if not person.get("unseen_for")
        ]
    except MALFORMED as error:
        raise HpeError(f"{result} is no result of `hpe run` on these labels' images: {error!r}") from error
    return score_coco(labels, found)


def score_coco(labels: CocoLabels, found: list[Record]) -> Scores:
    """AP, AR, PCK, PCKh and PCP in percent. `found` holds COCO results: image_id, keypoints and score."""
    scores = Scores()
    if not found:
        scores.add(ap=0, ar=0)
        return scores
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        # pycocotools sorts the ids, which fails where some are names and some numbers.
        ranks = {image: rank for rank, image in enumerate(sorted(labels.files, key=lambda id: str(id).zfill(24)))}
        annotations = [
            {**person, "id": number, "image_id": ranks[person["image_id"]], "category_id": 1}
            for number, person in enumerate(labels.people, 1)
        ]
        truth.dataset = {
            "info": {},
            "images": [{"id": rank} for rank in ranks.values()],
            "annotations": annotations,
            "categories": [{"id": 1}],
        }
        truth.createIndex()
        results = truth.loadRes(
            [{**person, "image_id": ranks[person["image_id"]], "category_id": 1} for person in found]
        )
        evaluation = COCOeval(truth, results, "keypoints")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    names = ("ap", "ap50", "ap75", "ap_medium", "ap_large", "ar")
    scores.add(**{name: 100 * value for name, value in zip(names, evaluation.stats, strict=False) if value >= 0})
    precision = evaluation.eval["precision"][:, :, 0, 0, 0]  # by OKS threshold and recall, for people of any size
    scores.curves.append(Curve("Precision at OKS 0.5", "recall", "precision", evaluation.params.recThrs, precision[0]))
    scores.curves.append(Curve("AP by strictness", "OKS", "AP", evaluation.params.iouThrs, precision.mean(1)))

    # The first entries of evalImgs are for people of any size, and the first row of matches is for an OKS of 0.5.
    pairs = [
        (truth.anns[label]["keypoints"], results.anns[int(match)]["keypoints"])
        for image in evaluation.evalImgs[: len(labels.files)]
        if image
        for label, match, ignored in zip(image["gtIds"], image["gtMatches"][0], image["gtIgnore"], strict=True)
        if match and not ignored
    ]
    if pairs:
        poses = np.array(pairs, float).reshape(-1, 2, JOINT_COUNT, 3)[:, :, LIMB_JOINTS]
        labelled = poses[:, 0, :, 2:] > 0
        true = np.where(labelled, poses[:, 0, :, :2], np.nan)
        score_2d(scores, poses[:, 1, :, :2], true, head_sizes=np.full(len(pairs), np.nan))
    return scores
