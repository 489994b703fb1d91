"""`hpe run` on many recordings, over this computer's cores or a Ray cluster."""

import hashlib
import json
import logging
import multiprocessing
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tqdm import tqdm

from hpe_ros.common.files import atomic
from hpe_ros.common.tuning import tune_process
from hpe_ros.detect.catalogue import catalogue, model_files
from hpe_ros.errors import HpeError
from hpe_ros.io.running import Targets, drain, steps, tell
from hpe_ros.io.sinks import check_outputs
from hpe_ros.io.sources.opening import KEYPOINT_SUFFIXES, open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

_RECEIPTS = ".hpe"  # in the output folder: what each result was made from


@dataclass(frozen=True)
class Job:
    """One recording, and the result file to make of it."""

    source: Path
    output: Path
    settings: Settings
    source_settings: SourceSettings

    @property
    def receipt(self) -> str:
        """The source's path and a hash of all that the result depends on, as JSON."""
        files = sorted(self.source.iterdir()) if self.source.is_dir() else [self.source]
        names = [self.settings.model, self.settings.ignore_mask]
        names += [self.source_settings.camera_info, self.source_settings.camera_pose]
        files += [Path(name) for name in names if name]
        state = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
        settings = asdict(replace(self.settings, threads=0)) | asdict(self.source_settings)
        return json.dumps([str(self.source), _digest(repr((state, settings)))])

    @property
    def finished(self) -> bool:
        """Whether the result exists, and was made from the same files and settings."""
        return self.output.is_file() and _stored_receipt(self.output) == self.receipt


def run_batch(
    names: list[str],
    settings: Settings,
    source_settings: SourceSettings,
    targets: Targets,
    workers: int,
    ray: str | None,
) -> int:
    """Writes a result file for each source that lacks one, and returns the exit status."""
    folder = targets.results
    if folder is None or targets != Targets(folder) or folder.is_file():
        raise HpeError("For several sources, give --output a folder. --video, --coco and --bag are for one source.")
    sources = list(dict.fromkeys(Path(name).expanduser().resolve() for name in names))
    if any(source.suffix.lower() not in KEYPOINT_SUFFIXES for source in sources):
        model_files(settings.model, tell)  # once, and not in every worker
    workers = workers if workers > 0 else min(len(os.sched_getaffinity(0)), len(sources))
    settings = replace(
        settings,
        model=settings.model if settings.model in catalogue() else _absolute(settings.model),
        lifter=_absolute(settings.lifter),
        ignore_mask=_absolute(settings.ignore_mask),
        threads=settings.threads or (1 if ray else max(len(os.sched_getaffinity(0)) // workers, 1)),
    )
    source_settings = replace(
        source_settings,
        camera_info=_absolute(source_settings.camera_info),
        camera_pose=_absolute(source_settings.camera_pose),
        depth=_absolute(source_settings.depth),
    )
    folder.mkdir(parents=True, exist_ok=True)
    jobs = [Job(source, output, settings, source_settings) for source, output in _outputs(sources, folder.resolve())]
    check_outputs([job.output for job in jobs], sources)
    waiting = [job for job in jobs if not job.finished]
    failed = 0
    with tqdm(total=len(jobs), initial=len(jobs) - len(waiting), unit="file") as bar:
        for job, problem in _on_ray(waiting, ray) if ray else _on_cores(waiting, workers):
            if problem:
                failed += 1
                tell(f"hpe: {job.source}: {problem}")
            bar.update()
    print(f"{len(waiting) - failed} done, {len(jobs) - len(waiting)} done before, {failed} failed")
    return int(failed > 0)


def process(job: Job) -> str:
    """Returns what went wrong, or nothing. A result with gaps is kept under the name .partial.jsonl."""
    tune_process()

    def report(message: str) -> None:
        tell(f"{job.source}: {message}")

    try:
        receipt = job.receipt
        source = open_source(str(job.source), job.source_settings, report)
        if source.live:
            raise HpeError("A device never ends, so it can't be one of several sources.")
        with atomic(job.output) as scratch:
            results = steps(source, Pipeline(job.settings), report)
            summary = drain(results, Targets(scratch).open([], source.rate), source.count, progress=False)
            if summary.problems:
                partial = scratch.replace(job.output.with_suffix(".partial.jsonl"))
                raise HpeError(f"{' '.join(summary.problems)} See {partial}.")
        with atomic(_receipt_path(job.output)) as scratch:
            scratch.write_text(receipt)
    except (HpeError, OSError) as error:
        return str(error)
    return ""


def _on_cores(jobs: list[Job], workers: int) -> Iterator[tuple[Job, str]]:
    def in_own_process(job: Job) -> tuple[Job, str]:
        """A crash in a decoder then costs one file."""
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                return job, pool.submit(process, job).result()
        except BrokenProcessPool:
            return job, "Its process was killed or crashed."
        except Exception as error:
            return job, repr(error)

    threads = ThreadPoolExecutor(workers)
    try:
        yield from (future.result() for future in as_completed([threads.submit(in_own_process, job) for job in jobs]))
    finally:
        threads.shutdown(cancel_futures=True)


def _on_ray(jobs: list[Job], address: str) -> Iterator[tuple[Job, str]]:
    """Ray runs a job again when its worker dies. Every machine must see the files under the same paths."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise HpeError(f"Can't reach a Ray cluster at {address}: {error}") from error
    try:
        task = ray.remote(max_retries=3)(process)
        running = {task.options(num_cpus=job.settings.threads).remote(job): job for job in jobs}
        while running:
            (done,), _ = ray.wait(list(running))
            try:
                problem = ray.get(done)
            except ray.exceptions.RayError as error:
                problem = str(error).strip().splitlines()[-1]
            yield running.pop(done), problem
    finally:
        ray.shutdown()


def _outputs(sources: list[Path], folder: Path) -> Iterator[tuple[Path, Path]]:
    """NAME.jsonl, unless another source has that name: then a hash of the path tells them apart."""
    stems = Counter(source.stem for source in sources)
    for source in sources:
        plain = folder / f"{source.stem}.jsonl"
        hashed = folder / f"{source.stem}-{_digest(str(source))[:8]}.jsonl"
        already_its_own = _stored_receipt(plain).startswith(f"[{json.dumps(str(source))},")
        free = stems[source.stem] == 1 and not plain.exists() and not hashed.exists()
        yield source, plain if already_its_own or free else hashed


def _receipt_path(output: Path) -> Path:
    return output.parent / _RECEIPTS / output.name


def _stored_receipt(output: Path) -> str:
    path = _receipt_path(output)
    return path.read_text(errors="replace") if path.is_file() else ""


def _absolute(name: str) -> str:
    return name and str(Path(name).expanduser().absolute())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
