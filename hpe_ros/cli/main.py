"""The `hpe` command. Each subcommand imports what it needs, so that the others start quickly."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from hpe_ros.errors import HpeError
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.settings import Settings, declarations, suggestion
from hpe_ros.train.pose_settings import TrainingSettings

Group = TypeVar("Group")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    # FFmpeg and OpenCV would print their own account of a bad file before ours.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    options, unknown = _parser().parse_known_args(arguments)
    if unknown:
        flags = [f"--{name.replace('_', '-')}" for name in vars(options)]
        print(f"hpe: unknown argument {unknown[0]}.{suggestion(unknown[0].partition('=')[0], flags)}", file=sys.stderr)
        return 2
    try:
        from hpe_ros.cli import commands

        return getattr(commands, options.command)(options)
    except (HpeError, OSError) as error:
        print(f"hpe: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"hpe: this needs the Python package {error.name}. docs/install.md lists the extras.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("hpe: interrupted.", file=sys.stderr)
        return 130


def settings_from(options: argparse.Namespace, group: type[Group]) -> Group:
    return group(**{name: getattr(options, name) for name, _, _ in declarations(group)})


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="hpe", description="Tracked 3D people from an ordinary camera.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(parent: Any, name: str, summary: str, *groups: type, command: str = "") -> argparse.ArgumentParser:
        added = parent.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(command=command or name)
        for group in groups:
            _add_settings(added, group)
        return added

    run = add(commands, "run", "Find and track the people in recordings, or from a camera.", Settings, SourceSettings)
    run.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a video, an image, a folder of images, a device, a rosbag2, a .jsonl of keypoints, or sample",
    )
    run.add_argument("--output", type=_path, metavar="RESULT.jsonl", help="the results; a folder for several sources")
    run.add_argument("--video", type=_path, metavar="OUT.mp4", help="the image beside the 3D scene")
    run.add_argument("--coco", type=_path, metavar="OUT.json", help="COCO keypoint results")
    run.add_argument("--bag", type=_path, metavar="FOLDER", help="a rosbag2 of the messages that the node publishes")
    run.add_argument("--rig", type=_path, metavar="RIG.yaml", help="fuse several cameras, in place of SOURCE")
    run.add_argument("--jobs", type=int, default=0, help="sources at a time on this computer (default: one a core)")
    run.add_argument("--ray", metavar="ADDRESS", help="spread the sources over this Ray cluster")

    score = add(commands, "eval", "Score a model on labelled data.", Settings, command="evaluate")
    score.add_argument("data", type=_path, help="a clip's folder with truth.json, or a COCO keypoint labels file")
    score.add_argument("--images", type=_path, help="COCO's images (default: images/ beside the labels)")
    score.add_argument(
        "--result", type=_path, metavar="RESULT.jsonl", help="score this result instead of running the model"
    )
    score.add_argument("--first-frame", type=int, default=0, help="leave out the frames before this one")
    score.add_argument("--plots", type=_path, metavar="OUT.png", help="draw the curves")
    score.set_defaults(min_score=None)

    bench = add(commands, "bench", "Time each stage, memory and start-up.", Settings)
    bench.add_argument("--sizes", nargs="+", default=["640x480", "1920x1080", "3840x2160"], metavar="WxH")
    bench.add_argument("--people", nargs="+", type=int, default=[0, 5, 50], metavar="N")
    bench.add_argument("--frames", type=int, default=150)
    bench.add_argument(
        "--interfaces", nargs="+", choices=("library", "cli", "ros"), help="default: all that can run here"
    )
    bench.add_argument("--output", type=_path, metavar="OUT.json")
    bench.add_argument("--plots", type=_path, metavar="OUT.png")

    models = add(commands, "models", "List models, or get them ready for a robot that works offline.", Settings)
    models.add_argument("action", nargs="?", default="list", choices=("list", "download", "build"))
    models.add_argument("names", nargs="*", metavar="MODEL", help="default: that of --model")

    networks = add(commands, "train", "Train one of the project's own networks.").add_subparsers(
        required=True, metavar="NETWORK"
    )
    lifter = add(networks, "lifter", "Train the 2D-to-3D lifter on motion capture.", command="train_lifter")
    lifter.add_argument("mocap", type=_path, metavar="MOCAP.npz")
    lifter.add_argument("--output", type=_path, default=Path("lifter.onnx"))
    lifter.add_argument("--steps", type=int, default=14_000)
    lifter.add_argument("--seed", type=int, default=0)
    pose = add(
        networks, "pose", "Train a SelecSLS pose network.", TrainingSettings, SourceSettings, command="train_pose"
    )
    pose.add_argument(
        "data", nargs="+", help="keypoint labels in COCO's form (.json), or videos, image folders and bags"
    )
    pose.add_argument("--images", type=_path, help="the labelled images (default: images/ beside the labels)")
    pose.add_argument("--output", type=_path, default=Path("pose.onnx"))
    return parser


def _add_settings(parser: argparse.ArgumentParser, group: type) -> None:
    for name, default, about in declarations(group):
        flag = f"--{name.replace('_', '-')}"
        if isinstance(default, bool):
            parser.add_argument(flag, action="store_true", help=about.description)
        else:
            details = "; ".join(
                part for part in (about.allowed, f"default: {default}" if default != "" else "") if part
            )
            parser.add_argument(
                flag, type=type(default), default=default, help=f"{about.description} ({details})".removesuffix(" ()")
            )
