"""`hpe models`: lists, downloads and builds models."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from hpe_ros.cli.options import add_command, settings_from
from hpe_ros.settings import Settings


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    summary = "List models, or get them ready for a robot that works offline."
    parser = add_command(commands, "models", summary, _models, Settings)
    parser.add_argument("action", nargs="?", default="list", choices=("list", "download", "build"))
    parser.add_argument("names", nargs="*", metavar="MODEL", help="default: that of --model")


def _models(options: Namespace) -> int:
    from hpe_ros.common.files import cache_folder
    from hpe_ros.detect.catalogue import catalogue, model_files
    from hpe_ros.io.running import tell
    from hpe_ros.pipeline import Pipeline

    settings = settings_from(options, Settings)
    if options.action == "list":
        for name, entry in catalogue().items():
            print(f"{name:<11}{'cached' if entry.archive.cached else '':<8}{entry.summary}")
        print(f"Cache: {cache_folder()}")
        return 0
    for name in options.names or [settings.model]:
        if options.action == "download":
            print(*model_files(name, tell), sep="\n")
        else:
            print(f"Ready: {Pipeline(replace(settings, model=name), report=tell).detector.description}")
    return 0
