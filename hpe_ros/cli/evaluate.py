"""`hpe eval`: scores a model on labelled data."""

import json
from argparse import Namespace
from typing import Any

from hpe_ros.cli.options import add_command, check_plots, settings_from, user_path
from hpe_ros.settings import Settings

_COCO_MIN_SCORE = 0.01  # AP ranks every detection, however weak


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    parser = add_command(commands, "eval", "Score a model on labelled data.", _evaluate, Settings)
    parser.add_argument("data", type=user_path, help="a clip's folder with truth.json, or a COCO keypoint labels file")
    parser.add_argument("--images", type=user_path, help="COCO's images (default: images/ beside the labels)")
    parser.add_argument(
        "--result", type=user_path, metavar="RESULT.jsonl", help="score this result instead of running the model"
    )
    parser.add_argument("--first-frame", type=int, default=0, help="leave out the frames before this one")
    parser.add_argument("--plots", type=user_path, metavar="OUT.png", help="draw the curves")
    parser.set_defaults(min_score=None)  # its default depends on the data


def _evaluate(options: Namespace) -> int:
    from hpe_ros.evaluation import clip, coco

    is_clip = options.data.is_dir() and (options.data / "truth.json").exists()
    if options.min_score is None:
        options.min_score = Settings.min_score if is_clip else _COCO_MIN_SCORE
    settings = settings_from(options, Settings)
    check_plots(options.plots)
    if is_clip:
        scores = clip.evaluate_clip(options.data, settings, options.result, options.first_frame)
    else:
        scores = coco.evaluate_coco(options.data, options.images, settings, options.result)
    print(json.dumps(scores.figures, indent=1))
    if options.plots:
        from hpe_ros.evaluation.plots import plot_curves

        plot_curves(scores.curves, options.plots)
    return 0
