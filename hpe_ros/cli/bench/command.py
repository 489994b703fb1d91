"""The flags of `hpe bench`, and the files that it writes."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from hpe_ros.cli.options import add_command, check_plots, settings_from, user_path
from hpe_ros.settings import Settings


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    parser = add_command(commands, "bench", "Time each stage, memory and start-up.", _bench, Settings)
    parser.add_argument("--sizes", nargs="+", default=["640x480", "1920x1080", "3840x2160"], metavar="WxH")
    parser.add_argument("--people", nargs="+", type=int, default=[0, 5, 50], metavar="N")
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument(
        "--interfaces", nargs="+", choices=("library", "cli", "ros"), help="default: all that can run here"
    )
    parser.add_argument("--output", type=user_path, metavar="OUT.json")
    parser.add_argument("--plots", type=user_path, metavar="OUT.png")


def _bench(options: Namespace) -> int:
    from hpe_ros.cli.bench.bench import run_bench
    from hpe_ros.io.sinks import check_outputs

    check_plots(options.plots)
    check_outputs([options.output] if options.output else [], [Path(options.model)])
    rows = run_bench(
        settings_from(options, Settings), options.sizes, options.people, options.frames, options.interfaces
    )
    if options.output:
        options.output.write_text(json.dumps(rows, indent=1))
    if options.plots:
        from hpe_ros.evaluation.plots import plot_bench

        plot_bench(rows, options.plots)
    return 0
