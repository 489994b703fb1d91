"""`hpe models`: lists, downloads, builds and checks models."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from hpe_ros.cli.options import NETWORK, add_command, add_settings, settings_from
from hpe_ros.settings import Settings


def register(commands: Any) -> None:
    """Adds the subcommand and its flags."""
    summary = "List models, get them ready for a robot that works offline, or check one on the sample clip."
    examples = "hpe models\nhpe models download rtmo-s\nhpe models check my_model.onnx"
    parser = add_command(commands, "models", summary, _models, "[ACTION] [MODEL...]", examples)
    add_settings(parser, Settings, NETWORK)
    parser.add_argument("action", nargs="?", default="list", choices=("list", "download", "build", "check"))
    parser.add_argument("names", nargs="*", metavar="MODEL", help="default: that of --model")


def _models(options: Namespace) -> int:
    from hpe_ros.common.files import cache_folder
    from hpe_ros.detect.catalogue import catalogue, model_files
    from hpe_ros.io.running import tell
    from hpe_ros.pipeline import Pipeline

    settings = settings_from(options, Settings)
    if options.action == "list":
        for name, entry in catalogue().items():
            cached = "cached" if entry.archive.cached else ""
            print(f"{name:<11}{cached:<7}{entry.megabytes:>4} MB  {entry.licence:<12}{entry.summary}")
        print(f"Cache: {cache_folder()}")
        return 0
    if options.action == "check":
        verdicts = [_check(replace(settings, model=name)) for name in options.names or [settings.model]]
        return 0 if all(verdicts) else 1
    for name in options.names or [settings.model]:
        if options.action == "download":
            print(*model_files(name, tell), sep="\n")
        else:
            print(f"Ready: {Pipeline(replace(settings, model=name), report=tell).detector.description}")
    return 0


def _check(settings: Settings) -> bool:
    from hpe_ros.common.tuning import tune_process
    from hpe_ros.evaluation.model_check import check_model
    from hpe_ros.io.running import tell

    tune_process()
    runs = list(check_model(settings, tell))
    print(f"{settings.model:<26}{'people':>8}{'same':>7}{'further':>9}{'joints':>8}{'ms':>8}")
    for run in runs:
        figures = f"{run.found_share:>7.0%}{run.further_per_frame:>9.2f}{run.joint_error:>8.1%}".replace("nan%", "   -")
        print(f"{run.name:<26}{run.people:>8}{figures}{run.milliseconds:>8.1f}")
    if not runs[0].people:
        print("The plain model finds nobody in the sample clip, which shows two people. Check its file.")
        return False
    differing = [run.name for run in runs if not run.agrees]
    print(f"These differ from the first row: {'; '.join(differing)}." if differing else "All find the same people.")
    return not differing
