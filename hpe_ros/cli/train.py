"""`hpe train`: trains the lifter or a pose network."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from hpe_ros.cli.options import add_command, settings_from, user_path
from hpe_ros.errors import HpeError
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.train.pose_settings import TrainingSettings


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    summary = "Train one of the project's own networks."
    networks = commands.add_parser("train", help=summary, description=summary, allow_abbrev=False).add_subparsers(
        required=True, metavar="NETWORK"
    )

    parser = add_command(networks, "lifter", "Train the 2D-to-3D lifter on motion capture.", _train_lifter)
    parser.add_argument("mocap", type=user_path, metavar="MOCAP.npz")
    parser.add_argument("--output", type=user_path, default=Path("lifter.onnx"))
    parser.add_argument("--steps", type=int, default=14_000)
    parser.add_argument("--seed", type=int, default=0)

    summary = "Train a SelecSLS pose network."
    parser = add_command(networks, "pose", summary, _train_pose, TrainingSettings, SourceSettings)
    parser.add_argument(
        "data", nargs="+", help="keypoint labels in COCO's form (.json), or videos, image folders and bags"
    )
    parser.add_argument("--images", type=user_path, help="the labelled images (default: images/ beside the labels)")
    parser.add_argument("--output", type=user_path, default=Path("pose.onnx"))


def _train_lifter(options: Namespace) -> int:
    from hpe_ros.io.sinks import check_outputs
    from hpe_ros.train import lifter

    if options.steps < 1 or options.seed < 0:
        raise HpeError("--steps must be at least 1, and --seed at least 0.")
    check_outputs([options.output], [options.mocap])
    print(json.dumps(lifter.train_lifter(options.mocap, options.output, options.steps, options.seed), indent=1))
    return 0


def _train_pose(options: Namespace) -> int:
    from hpe_ros.common.tuning import tune_process
    from hpe_ros.io.sinks import check_outputs

    settings = settings_from(options, TrainingSettings)
    sources = settings_from(options, SourceSettings)
    check_outputs([options.output], [Path(name) for name in (*options.data, settings.teacher) if name])
    from hpe_ros.train import pose  # needs torch, so the flags are checked first

    tune_process()
    print(json.dumps(pose.train_pose(options.data, options.images, options.output, settings, sources), indent=1))
    return 0
