"""`hpe run`: the people in recordings, or from a camera."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from hpe_ros.cli.options import add_command, settings_from, user_path
from hpe_ros.errors import HpeError
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.settings import Settings


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    summary = "Find and track the people in recordings, or from a camera."
    parser = add_command(commands, "run", summary, _run, Settings, SourceSettings)
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a video, an image, a folder of images, a device, a rosbag2, a .jsonl of keypoints, or sample",
    )
    parser.add_argument(
        "--output", type=user_path, metavar="RESULT.jsonl", help="the results; a folder for several sources"
    )
    parser.add_argument("--video", type=user_path, metavar="OUT.mp4", help="the image beside the 3D scene")
    parser.add_argument("--coco", type=user_path, metavar="OUT.json", help="COCO keypoint results")
    parser.add_argument(
        "--bag", type=user_path, metavar="FOLDER", help="a rosbag2 of the messages that the node publishes"
    )
    parser.add_argument("--rig", type=user_path, metavar="RIG.yaml", help="fuse several cameras, in place of SOURCE")
    parser.add_argument("--jobs", type=int, default=0, help="sources at a time on this computer (default: one a core)")
    parser.add_argument("--ray", metavar="ADDRESS", help="spread the sources over this Ray cluster")


def _run(options: Namespace) -> int:
    from hpe_ros.common.tuning import tune_process
    from hpe_ros.io.running import Targets, drain, steps, tell
    from hpe_ros.io.sources.opening import open_source
    from hpe_ros.pipeline import Pipeline

    settings = settings_from(options, Settings)
    source_settings = settings_from(options, SourceSettings)
    targets = Targets(options.output, options.video, options.coco, options.bag)
    if bool(options.rig) == bool(options.sources):
        raise HpeError("Give a SOURCE, or --rig, but not both.")
    if len(options.sources) > 1 or options.ray:
        from hpe_ros.cli.batch import run_batch

        return run_batch(options.sources, settings, source_settings, targets, options.jobs, options.ray)
    tune_process()
    own_files = [Path(name) for name in (settings.model, settings.lifter) if name]
    if options.rig:
        from hpe_ros.io.rig import RigRun

        rig = RigRun(options.rig, settings, source_settings, tell)
        summary = drain(rig.steps(), targets.open(rig.files + own_files, rig.first.rate), rig.first.count)
    else:
        source = open_source(options.sources[0], source_settings, tell)
        sinks = targets.open(source.files + own_files, source.rate)
        summary = drain(steps(source, Pipeline(settings, report=tell), tell), sinks, source.count)
    print(summary, end=". --output keeps the results.\n" if targets == Targets() else "\n")
    if summary.problems:
        raise HpeError(" ".join(summary.problems))
    return 0
