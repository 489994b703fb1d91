"""The flags of `hpe bench`, and the files that it writes."""

import json
from argparse import Namespace
from contextlib import nullcontext
from typing import Any, BinaryIO

from hpe_ros.cli.options import NETWORK, add_command, add_settings, files_of, settings_from, user_path
from hpe_ros.common.files import atomic, writing
from hpe_ros.common.interrupts import uninterrupted
from hpe_ros.settings import Settings

_EXAMPLES = """
    hpe bench --plots bench.png
    hpe bench --model rtmo-m --sizes 1280x720 --people 5 --interfaces library
"""


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    parser = add_command(commands, "bench", "Time each stage, memory and start-up.", _bench, "", _EXAMPLES)
    add = parser.add_argument_group("what to time").add_argument
    sizes = ["640x480", "1920x1080", "3840x2160"]
    add("--sizes", nargs="+", default=sizes, metavar="WxH", help=f"Of the images. (default: {' '.join(sizes)})")
    add("--people", nargs="+", type=int, default=[0, 5, 50], metavar="N", help="In the scene. (default: 0 5 50)")
    add("--frames", type=int, default=150, metavar="N", help="For each case. (default: %(default)s)")
    add(
        "--interfaces",
        nargs="+",
        choices=("library", "cli", "ros"),
        metavar="NAME",
        help="Any of %(choices)s. (default: all that can run here)",
    )
    add = parser.add_argument_group("what to write").add_argument
    add("--output", type=user_path, metavar="OUT.json", help="The figures; - is standard output.")
    add("--plots", type=user_path, metavar="OUT.png", help="A bar for each case.")
    add_settings(parser, Settings, NETWORK)


def _bench(options: Namespace) -> int:
    from hpe_ros.cli.bench.bench import run_bench
    from hpe_ros.io.output_checks import JSON_LIST, PLOTS, check_outputs
    from hpe_ros.io.standard_output import claim_standard_output, is_standard_output

    settings = settings_from(options, Settings)
    check_outputs([(options.output, JSON_LIST), (options.plots, PLOTS)], files_of(settings))
    rows = []
    with claim_standard_output() if is_standard_output(options.output) else nullcontext() as stdout:
        try:
            for row in run_bench(settings, options.sizes, options.people, options.frames, options.interfaces):
                rows.append(row)
        finally:
            if rows:
                with uninterrupted():
                    _write(rows, options, stdout)
    return 0


def _write(rows: list[dict[str, Any]], options: Namespace, stdout: BinaryIO | None) -> None:
    figures = json.dumps(rows, indent=1).encode()
    if stdout:
        stdout.write(figures)
    elif options.output:
        with writing(options.output), atomic(options.output) as scratch:
            scratch.write_bytes(figures)
    if options.plots:
        from hpe_ros.evaluation.plots import plot_bench

        with writing(options.plots), atomic(options.plots) as scratch:
            plot_bench(rows, scratch)
