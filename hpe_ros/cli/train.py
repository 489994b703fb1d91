"""`hpe train`: trains the lifter or a pose network."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from hpe_ros.cli.options import add_command, add_settings, settings_from, user_path
from hpe_ros.errors import HpeError
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.train.pose_settings import TrainingSettings

_POSE_EXAMPLES = """
    hpe train pose lobby.mp4 lobby_bag --teacher rtmo-l --output lobby.onnx
    hpe train pose labels.json --images images/ --output mine.onnx
"""
_SOURCE_SETTINGS = ("rate", "rotation", "topic", "check_camera")  # the rest are for places in 3D


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    summary = "Train one of the project's own networks."
    networks = commands.add_parser("train", help=summary, description=summary, allow_abbrev=False).add_subparsers(
        required=True, metavar="NETWORK"
    )

    summary = "Train the 2D-to-3D lifter on motion capture."
    example = "hpe train lifter cmu.npz --output lifter.onnx"
    add = add_command(networks, "lifter", summary, _train_lifter, "MOCAP.npz", example).add_argument
    add("mocap", type=user_path, metavar="MOCAP.npz", help="Motion capture, as docs/lifter.md describes.")
    add("--output", type=user_path, default=Path("lifter.onnx"), metavar="OUT.onnx", help="(default: %(default)s)")
    add("--steps", type=int, default=14_000, metavar="N", help="Batches to train on. (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="Of the random numbers. (default: %(default)s)")

    parser = add_command(networks, "pose", "Train a SelecSLS pose network.", _train_pose, "DATA...", _POSE_EXAMPLES)
    add = parser.add_argument_group("files").add_argument
    add("data", nargs="+", metavar="DATA", help="COCO keypoint labels (.json), or videos, image folders and bags.")
    add("--images", type=user_path, metavar="FOLDER", help="The labelled images. (default: images/ beside the labels)")
    add("--output", type=user_path, default=Path("pose.onnx"), metavar="OUT.onnx", help="(default: %(default)s)")
    add_settings(parser, TrainingSettings)
    add_settings(parser, SourceSettings, _SOURCE_SETTINGS)


def _train_lifter(options: Namespace) -> int:
    from hpe_ros.io.output_checks import MODEL, check_outputs

    if options.steps < 1 or options.seed < 0:
        raise HpeError("--steps must be at least 1, and --seed at least 0.")
    check_outputs([(options.output, MODEL)], [options.mocap])
    from hpe_ros.train import lifter  # needs torch, so the flags are checked first

    print(json.dumps(lifter.train_lifter(options.mocap, options.output, options.steps, options.seed), indent=1))
    return 0


def _train_pose(options: Namespace) -> int:
    from hpe_ros.common.tuning import tune_process
    from hpe_ros.io.output_checks import MODEL, check_outputs

    settings = settings_from(options, TrainingSettings)
    sources = settings_from(options, SourceSettings)
    check_outputs([(options.output, MODEL)], [*options.data, settings.teacher])
    from hpe_ros.train import pose  # needs torch, so the flags are checked first

    tune_process()
    print(json.dumps(pose.train_pose(options.data, options.images, options.output, settings, sources), indent=1))
    return 0
