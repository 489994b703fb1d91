"""What each subcommand of `hpe` does."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from hpe_ros.cli.main import settings_from
from hpe_ros.common.files import cache_folder
from hpe_ros.common.tuning import tune_process
from hpe_ros.detect.catalogue import catalogue, model_files
from hpe_ros.errors import HpeError
from hpe_ros.io.running import Targets, drain, steps, tell
from hpe_ros.io.sinks import check_outputs
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from hpe_ros.train.pose_settings import TrainingSettings

_COCO_MIN_SCORE = 0.01  # AP ranks every detection, however weak


def run(options: Namespace) -> int:
    settings, source_settings = settings_from(options, Settings), settings_from(options, SourceSettings)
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


def evaluate(options: Namespace) -> int:
    from hpe_ros.evaluation import clip, coco

    is_clip = options.data.is_dir() and (options.data / "truth.json").exists()
    if options.min_score is None:
        options.min_score = Settings.min_score if is_clip else _COCO_MIN_SCORE
    settings = settings_from(options, Settings)
    _check_plots(options.plots)
    if is_clip:
        scores = clip.evaluate_clip(options.data, settings, options.result, options.first_frame)
    else:
        scores = coco.evaluate_coco(options.data, options.images, settings, options.result)
    print(json.dumps(scores.figures, indent=1))
    if options.plots:
        from hpe_ros.evaluation.plots import plot_curves

        plot_curves(scores.curves, options.plots)
    return 0


def bench(options: Namespace) -> int:
    from hpe_ros.cli.bench.bench import run_bench

    _check_plots(options.plots)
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


def models(options: Namespace) -> int:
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


def train_lifter(options: Namespace) -> int:
    from hpe_ros.train import lifter

    if options.steps < 1 or options.seed < 0:
        raise HpeError("--steps must be at least 1, and --seed at least 0.")
    check_outputs([options.output], [options.mocap])
    print(json.dumps(lifter.train_lifter(options.mocap, options.output, options.steps, options.seed), indent=1))
    return 0


def train_pose(options: Namespace) -> int:
    settings, sources = settings_from(options, TrainingSettings), settings_from(options, SourceSettings)
    check_outputs([options.output], [Path(name) for name in (*options.data, settings.teacher) if name])
    from hpe_ros.train import pose

    tune_process()
    print(json.dumps(pose.train_pose(options.data, options.images, options.output, settings, sources), indent=1))
    return 0


def _check_plots(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise HpeError(f"The name of the plots must end in .png, .svg or .pdf, unlike {path}.")
    check_outputs([path] if path else [], [])
