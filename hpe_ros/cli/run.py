"""`hpe run`: the people in recordings, or from a camera."""

import re
from argparse import ArgumentTypeError, Namespace
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from hpe_ros.cli.options import add_command, add_settings, files_of, settings_from, user_path
from hpe_ros.errors import HpeError
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.settings import Settings

if TYPE_CHECKING:
    from hpe_ros.people import People

_EXAMPLES = """
    hpe run sample --video scene.mp4
    hpe run photo.jpg --output people.png
    hpe run clip.mp4 --camera-info camera.yaml --output result.jsonl
    hpe run clip.mp4 --start 1:30 --frames 100 --output - | jq .people
    hpe run my_bag --bag people_bag
    hpe run recordings/*.mp4 --output results/
"""


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    summary = "Find and track the people in recordings, or from a camera."
    parser = add_command(commands, "run", summary, _run, "SOURCE...", _EXAMPLES)
    add = parser.add_argument_group("what to read").add_argument
    add(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="A video, an image, a folder of images, a device, a stream's URL, a bag, a file of keypoints, or sample.",
    )
    add("--rig", type=user_path, metavar="RIG.yaml", help="Fuse several cameras, in place of SOURCE.")
    add(
        "--start",
        type=_start,
        default=(0, 0.0),
        metavar="WHEN",
        help="The first frame: its number, from 0, or a time such as 12.5s or 1:30.",
    )
    add("--frames", type=_positive, metavar="N", help="Stop after this many frames.")
    add = parser.add_argument_group("what to write").add_argument
    add(
        "--output",
        metavar="OUT.jsonl",
        help="The results, a line a frame. - is standard output, and FOLDER/ gets a file for each source. "
        "For one image, OUT.png or OUT.jpg is a picture.",
    )
    add("--video", type=user_path, metavar="OUT.mp4", help="The image beside the 3D scene.")
    add("--coco", type=user_path, metavar="OUT.json", help="COCO keypoint results.")
    add("--bag", type=user_path, metavar="FOLDER", help="A rosbag2 of the messages that the node publishes.")
    add_settings(parser, SourceSettings)
    add_settings(parser, Settings)
    add = parser.add_argument_group("many sources").add_argument
    add("--jobs", type=int, default=0, metavar="N", help="Sources at a time on this computer. (default: one a core)")
    add("--ray", metavar="ADDRESS", help="Spread the sources over this Ray cluster; local starts one.")


def _start(text: str) -> tuple[int, float]:
    """A frame's number and seconds, of which one is 0."""
    if re.fullmatch(r"[0-9]+", text):
        return int(text), 0.0
    if re.fullmatch(r"[0-9]*\.?[0-9]+s|([0-9]+:){1,2}[0-5][0-9](\.[0-9]+)?", text):
        parts = reversed(text.removesuffix("s").split(":"))
        return 0, sum(float(part) * 60**place for place, part in enumerate(parts))
    raise ArgumentTypeError(f"{text!r} is neither a frame's number, such as 300, nor a time, such as 12.5s or 1:30.")


def _positive(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text) or not int(text):
        raise ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}.")
    return int(text)


def _run(options: Namespace) -> int:
    from hpe_ros.common.tuning import tune_process
    from hpe_ros.io.excerpt import Excerpt
    from hpe_ros.io.running import drain, steps, tell
    from hpe_ros.io.sources.opening import open_source
    from hpe_ros.io.standard_output import claim_standard_output
    from hpe_ros.io.targets import Targets
    from hpe_ros.pipeline import Pipeline

    settings = settings_from(options, Settings)
    source_settings = settings_from(options, SourceSettings)
    excerpt = Excerpt(options.start[0], options.start[1], options.frames)
    if options.output == "":
        raise HpeError("--output is empty. Name a file, a folder, or - for standard output.")
    output = user_path(options.output) if options.output else None
    targets = Targets(output, options.video, options.coco, options.bag)
    if bool(options.rig) == bool(options.sources):
        raise HpeError("Give a SOURCE, or --rig, but not both." if options.rig else "Give a SOURCE. Try --help.")
    to_folder = output and not targets.use_standard_output and (options.output.endswith("/") or output.is_dir())
    if options.rig and (to_folder or options.ray):
        raise HpeError("A rig gives one result. Name a file with --output, and leave out --ray.")
    if len(options.sources) > 1 or options.ray or to_folder:
        from hpe_ros.cli.batch import run_batch

        return run_batch(options.sources, settings, source_settings, excerpt, targets, options.jobs, options.ray)
    tune_process()
    with claim_standard_output() if targets.use_standard_output else nullcontext() as stdout:
        if options.rig:
            from hpe_ros.io.rig import RigRun

            rig = RigRun(options.rig, settings, source_settings, tell, excerpt)
            source, files, results = rig.first, rig.files, rig.steps()
        else:
            source = open_source(options.sources[0], source_settings, tell)
            files, results = source.files, steps(source, Pipeline(settings, report=tell), tell, excerpt)
        one_image = excerpt.is_one_image(source)
        outputs = targets.open([*files, *files_of(settings)], source.rate, one_image, stdout)
        summary = drain(results, outputs, excerpt.count(source), progress=not one_image)
        if one_image and summary.last:
            print(_table(summary.last.people.in_optical_frame()))
        else:
            print(summary, end="\n" if outputs else ". --output keeps the results.\n")
    if summary.problems:
        raise HpeError(" ".join(summary.problems))
    return 0


def _table(people: "People") -> str:
    """Nearest first, in the optical frame."""
    if not len(people):
        return "Nobody was found."
    lines = [
        f"{len(people)} {'person' if len(people) == 1 else 'people'}",
        f"{'id':>4}{'score':>7}{'distance':>10}{'right':>9}{'ahead':>9}{'height':>9}  posture",
    ]
    for person in sorted(people, key=lambda person: person.distance):
        right, _, ahead = person.position
        doing = ", ".join([person.posture, *person.gestures, *(["fallen"] if person.fallen else [])])
        place = f"{person.distance:>8.1f} m{right:>+7.1f} m{ahead:>7.1f} m"
        lines.append(f"{person.id:>4}{person.score:>7.2f}{place}{person.height:>7.2f} m  {doing}")
    return "\n".join(lines)
