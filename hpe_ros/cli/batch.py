"""`hpe run` on many recordings, over this computer's cores or a Ray cluster."""

import logging
import os
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from hpe_ros.cli import receipts
from hpe_ros.cli.options import files_of
from hpe_ros.cli.workers import STOP_SECONDS, in_processes
from hpe_ros.common.files import writing
from hpe_ros.common.interrupts import stop_on_signals, uninterrupted
from hpe_ros.common.tuning import core_count, tune_process
from hpe_ros.detect.catalogue import catalogue, model_files
from hpe_ros.errors import HpeError
from hpe_ros.io import sample
from hpe_ros.io.excerpt import Excerpt
from hpe_ros.io.output_checks import RESULTS, check_folder, check_outputs, names_a_file
from hpe_ros.io.running import drain, steps, tell
from hpe_ros.io.sinks import ResultSink, Step
from hpe_ros.io.sources.opening import holds_keypoints, open_source
from hpe_ros.io.sources.source import Skipped
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.io.targets import SinkOutput, Targets
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

AnySettings = TypeVar("AnySettings", Settings, SourceSettings)


@dataclass(frozen=True)
class Job:
    """One recording, and the result file to make of it."""

    source: Path
    output: Path
    settings: Settings
    source_settings: SourceSettings
    excerpt: Excerpt
    receipt: str

    @property
    def partial(self) -> Path:
        """Where an incomplete result is kept."""
        return self.output.with_suffix(".partial.jsonl")

    @property
    def finished(self) -> bool:
        """Whether the result exists, and was made from the same files, settings and code."""
        return self.output.is_file() and receipts.stored_receipt(self.output) == self.receipt


@dataclass(frozen=True)
class Outcome:
    """What went wrong in a job, if anything, and the warnings that a run on its source alone would print."""

    problem: str = ""
    warnings: list[str] = field(default_factory=list)


def run_batch(
    names: list[str],
    settings: Settings,
    source_settings: SourceSettings,
    excerpt: Excerpt,
    targets: Targets,
    workers: int,
    ray: str | None,
) -> int:
    """Writes a result file for each source that lacks one, and returns the exit status."""
    folder = targets.results
    if folder is None or targets != Targets(folder) or names_a_file(folder):
        raise HpeError(
            "For several sources, give --output a folder. --video, --coco and --bag are for one source, and an "
            "--output that is a file."
        )
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        check_folder(folder)
    sources = list(dict.fromkeys(map(_source_path, names)))
    if not all(map(holds_keypoints, sources)):
        model_files(settings.model, tell)  # once, and not in every worker
    workers = workers if workers > 0 else min(core_count(), len(sources))
    threads = settings.threads or (1 if ray else max(core_count() // workers, 1))
    settings = replace(_with_absolute_paths(settings), threads=threads)
    source_settings = _with_absolute_paths(source_settings)
    recipe = settings, source_settings, excerpt
    jobs = [
        Job(source, output, *recipe, receipts.make_receipt(source, *recipe))
        for source, output in _outputs(sources, folder.resolve())
    ]
    waiting = [job for job in jobs if not job.finished]
    outputs = [(path, RESULTS) for job in waiting for path in (job.output, job.partial)]
    check_outputs(outputs, [*filter(Path.is_file, sources), *files_of(settings)])
    failed = 0
    with (
        tqdm(total=len(jobs), initial=len(jobs) - len(waiting), unit="file", disable=None) as bar,
        closing(_on_ray(waiting, ray) if ray else in_processes(process, waiting, workers)) as finished,
    ):
        for job, result in finished:
            outcome = Outcome(str(result) or repr(result)) if isinstance(result, Exception) else result
            for warning in outcome.warnings:
                tell(f"{job.source}: {warning}")
            if outcome.problem:
                failed += 1
                stale = f" {job.output} is from an earlier run." if job.output.exists() else ""
                tell(f"hpe: {job.source}: {outcome.problem}{stale}")
            bar.update()
    print(f"{len(waiting) - failed} done, {len(jobs) - len(waiting)} done before, {failed} failed")
    return int(failed > 0)


def process(job: Job) -> Outcome:
    """A result is named .partial.jsonl until it is whole, so even a worker that is killed leaves it in plain sight."""
    tune_process()
    warnings: list[str] = []
    try:
        source = open_source(str(job.source), job.source_settings, warnings.append)
        if source.live:
            raise HpeError("A device never ends, so it can't be part of a batch.")
        results = steps(source, Pipeline(job.settings, report=warnings.append), warnings.append, job.excerpt)
        with writing(job.output):
            _write_partial(job, results)
            # If the process ends before the true receipt is stored, the old one must not vouch for this result.
            receipts.store_receipt(job.output, receipts.blank_receipt(job.source))
            job.partial.replace(job.output.resolve())  # a link stays a link
        receipts.store_receipt(job.output, job.receipt)
    except (HpeError, OSError) as error:
        return Outcome(str(error), warnings)
    return Outcome("", warnings)


def _write_partial(job: Job, results: Iterator[Step | Skipped]) -> None:
    try:
        output = SinkOutput(job.partial, ResultSink(job.partial), str(job.output))
        if problems := drain(results, [output], None, progress=False).problems:
            raise HpeError(" ".join(problems))
    except HpeError as error:
        if job.partial.exists() and job.partial.stat().st_size:
            raise HpeError(f"{error} See {job.partial}.") from error
        job.partial.unlink(missing_ok=True)
        raise


def _on_ray(jobs: list[Job], address: str) -> Generator[tuple[Job, Outcome | Exception], None, None]:
    """Ray runs a job again when its worker dies. Every machine must see the files under the same paths."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise HpeError(f"Can't reach a Ray cluster at {address}: {error}") from error
    running = {}
    try:
        with stop_on_signals():  # again, since Ray has put in handlers of its own
            task = ray.remote(max_retries=3)(process)
            for job in jobs:
                running[task.options(num_cpus=job.settings.threads).remote(job)] = job
            while running:
                for done in ray.wait(list(running), timeout=0.5)[0]:
                    try:
                        outcome = ray.get(done)
                    except ray.exceptions.RayError as error:
                        outcome = Outcome(str(error).strip().splitlines()[-1])
                    yield running.pop(done), outcome
    finally:
        with uninterrupted():
            with suppress(ray.exceptions.RayError):
                for unfinished in running:
                    ray.cancel(unfinished)  # which interrupts it, so that it keeps what it has
                if running:
                    ray.wait(list(running), num_returns=len(running), timeout=STOP_SECONDS)
            ray.shutdown()


def _outputs(sources: list[Path], folder: Path) -> Iterator[tuple[Path, Path]]:
    """NAME.jsonl, unless another source has that name: then a hash of the path tells them apart."""
    stems = Counter(source.stem for source in sources)
    for source in sources:
        plain = folder / f"{source.stem}.jsonl"
        hashed = folder / f"{source.stem}-{receipts.digest(str(source))[:8]}.jsonl"
        free = stems[source.stem] == 1 and not plain.exists() and not hashed.exists()
        yield source, plain if receipts.is_result_of(plain, source) or free else hashed


def _source_path(name: str) -> Path:
    path = Path(name).expanduser()
    if "://" in name and not path.exists():
        raise HpeError("A stream never ends, so it can't be part of a batch. Name a file with --output.")
    return path if name == sample.NAME and not path.exists() else path.resolve()


def _with_absolute_paths(settings: AnySettings) -> AnySettings:
    """A worker may start in another folder."""
    values = {name: getattr(settings, name, "") for name in receipts.PATH_SETTINGS}
    if values["model"] in catalogue():
        del values["model"]
    paths: dict = {name: str(Path(value).expanduser().absolute()) for name, value in values.items() if value}
    return replace(settings, **paths)
