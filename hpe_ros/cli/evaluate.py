"""`hpe eval`: scores a model on labelled data."""

import json
from argparse import Namespace
from typing import Any

from hpe_ros.cli.options import add_command, add_settings, files_of, settings_from, user_path
from hpe_ros.settings import Settings

_COCO_MIN_SCORE = 0.01  # AP ranks every detection, however weak
_EXAMPLES = """
    hpe eval my_clip/ --model rtmo-m --plots curves.png
    hpe eval my_clip/ --result result.jsonl
    hpe eval person_keypoints.json --images images/
"""


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    parser = add_command(commands, "eval", "Score a model on labelled data.", _evaluate, "DATA", _EXAMPLES)
    add = parser.add_argument_group("what to score").add_argument
    add("data", type=user_path, metavar="DATA", help="A clip's folder with truth.json, or COCO keypoint labels.")
    add("--images", type=user_path, metavar="FOLDER", help="COCO's images. (default: images/ beside the labels)")
    add("--result", type=user_path, metavar="RESULT.jsonl", help="Score this result instead of running the model.")
    add("--first-frame", type=int, default=0, metavar="N", help="Leave out the frames before this one.")
    add("--plots", type=user_path, metavar="OUT.png", help="Draw the curves.")
    add_settings(parser, Settings)
    parser.set_defaults(min_score=None)  # its default depends on the data


def _evaluate(options: Namespace) -> int:
    from hpe_ros.common.files import atomic, writing
    from hpe_ros.evaluation import clip, coco
    from hpe_ros.io.output_checks import PLOTS, check_outputs

    is_clip = options.data.is_dir() and (options.data / "truth.json").exists()
    if options.min_score is None:
        options.min_score = Settings.min_score if is_clip else _COCO_MIN_SCORE
    settings = settings_from(options, Settings)
    folder = options.data if is_clip else options.data.parent
    pictures = [options.images, folder / "images", folder / "depth"]
    check_outputs([(options.plots, PLOTS)], [options.result, *pictures, *files_of(settings)])
    if is_clip:
        scores = clip.evaluate_clip(options.data, settings, options.result, options.first_frame)
    else:
        scores = coco.evaluate_coco(options.data, options.images, settings, options.result)
    print(json.dumps(scores.figures, indent=1))
    if options.plots:
        from hpe_ros.evaluation.plots import plot_curves

        with writing(options.plots), atomic(options.plots) as scratch:
            plot_curves(scores.curves, scratch)
    return 0
