"""`hpe train pose`: from labels or recordings to one ONNX file."""

import hashlib
import math
import time
from pathlib import Path

import numpy as np
import onnx
import torch
from tqdm import tqdm

from hpe_ros.common import boxes, images
from hpe_ros.common.files import atomic, read_json, writing
from hpe_ros.common.interrupts import uninterrupted
from hpe_ros.common.tuning import core_count
from hpe_ros.detect import selecsls
from hpe_ros.errors import HpeError
from hpe_ros.io.coco_labels import read_coco_labels
from hpe_ros.io.running import tell
from hpe_ros.io.sources.pictures import read_image
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.settings import Settings
from hpe_ros.train import pose_maps
from hpe_ros.train.checkpoints import resume, save_checkpoint
from hpe_ros.train.exporting import to_onnx
from hpe_ros.train.pose_data import Batches, Picture, pictures_of
from hpe_ros.train.pose_report import compare, plot_losses
from hpe_ros.train.pose_settings import TrainingSettings
from hpe_ros.train.precision import has_bfloat16
from hpe_ros.train.selecsls import PoseNetwork
from hpe_ros.train.teacher import label_recordings

_CHECKPOINT_SECONDS = 60.0
_INPUT_MULTIPLE = 32  # pixels: the trunk's largest stride
_CROP_IN_PEOPLE = 2.5  # the default crop's side, in median person sizes; larger gives more context and slower steps

# The learning rate is trapezoidal: it rises, holds, and falls to zero.
_WARM_UP_SHARE = 0.03  # of the steps
_DECAY_SLOPE = 1.5  # it falls over the last 1 / 1.5 of the steps
_WEIGHT_DECAY = 0.03  # more overfits less, and learns one scene more slowly
_MAX_GRADIENT_NORM = 10.0  # limits the harm of one bad batch


def train_pose(
    data: list[str], folder: Path | None, output: Path, options: TrainingSettings, sources: SourceSettings
) -> dict:
    """Trains a network, writes it to `output`, and returns its figures and its teacher's.

    `data` is one COCO labels file, whose images are in `folder`, or any number of recordings for the teacher to label.
    Work files go in a folder beside `output`, and a second run resumes from them.
    """
    work = output.with_suffix(".training")
    labelled = Path(data[0]).suffix.lower() == ".json"
    if labelled and len(data) > 1:
        raise HpeError("Give one label file, or any number of recordings.")
    label_file = Path(data[0]) if labelled else _model_labels(data, options, sources, work)
    labels = read_coco_labels(label_file, folder)
    content = read_json(label_file)
    training, validation = _split(pictures_of(labels), content["images"], options)
    size, crop = _sizes(training, validation, options)
    work.mkdir(exist_ok=True)
    tell(f"Training on {len(training)} pictures at {size[0]} x {size[1]}, and holding back {len(validation)}.")

    recipe = f"{options} on labels {hashlib.sha256(label_file.read_bytes()).hexdigest()[:12]}"
    network = _fit(Batches(training, size, crop, options.batch, options.seed, options.augment), options, work, recipe)
    with writing(output), atomic(output) as scratch:
        scratch.write_bytes(export(network, size, options.size).SerializeToString())
    teacher_ms = None if labelled else content["info"]["teacher_ms"]
    return compare(labels, validation or training, bool(validation), output, options.teacher, teacher_ms, work)


def export(network: PoseNetwork, size: tuple[int, int], name: str) -> onnx.ModelProto:
    """The network and its decoder as one graph, for an input of `size` (width, height). `name` is the trunk's."""

    class Decoding(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network.cpu().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]

        def forward(self, image: torch.Tensor) -> torch.Tensor:
            return pose_maps.decode(self.network(image)[0])

    model = to_onnx(Decoding(), (torch.zeros(1, 3, size[1], size[0]),), ["image"], [selecsls.OUTPUT])
    onnx.helper.set_model_props(model, selecsls.METADATA | {"trunk": name})
    return model


def _model_labels(data: list[str], options: TrainingSettings, sources: SourceSettings, work: Path) -> Path:
    """The teacher's labels file. It is made once for each combination of recordings and options."""
    teacher = Settings(options.teacher or Settings.model)
    files = [(Path(name).resolve(), Path(name).stat().st_mtime_ns) if Path(name).exists() else name for name in data]
    folder = work / f"labels-{hashlib.sha256(repr((files, teacher, sources, options.frames)).encode()).hexdigest()[:8]}"
    if (folder / "labels.json").exists():
        return folder / "labels.json"
    return label_recordings(data, teacher, sources, folder, options.frames)


def _split(
    pictures: list[Picture], entries: list[dict], options: TrainingSettings
) -> tuple[list[Picture], list[Picture]]:
    """Neighbouring frames are nearly alike, so a recording is split by time. Other pictures are split at random."""
    groups: dict[str | None, list[int]] = {}
    for index, entry in enumerate(entries):
        groups.setdefault(entry.get("recording"), []).append(index)
    held: set[int] = set()
    for recording, members in groups.items():
        order = members if recording else np.random.default_rng(options.seed).permutation(members).tolist()
        held |= set(order[len(order) - round(options.validation * len(order)) :])
    training = [picture for index, picture in enumerate(pictures) if index not in held]
    if not any(len(picture.labels.boxes) for picture in training):
        raise HpeError("No picture that is left for training has a person with keypoints.")
    return training, [pictures[index] for index in sorted(held)]


def _sizes(
    training: list[Picture], validation: list[Picture], options: TrainingSettings
) -> tuple[tuple[int, int], int]:
    """The network's input and the crops' side. Decoding every picture also refuses a bad one before training."""
    extents, person_sizes = [], []
    for picture in tqdm(training + validation, "checking", unit="picture", delay=1, disable=None):
        extent = np.array(read_image(picture.file, images.decode_colour).shape[1::-1])
        zoom = min(options.side / extent.max(), 1)
        extents.append(extent * zoom)
        person_sizes += (boxes.sizes(picture.labels.boxes).max(1) * zoom).tolist()
    # A side is rounded up, unless it is within a quarter of a step above a multiple.
    width, height = (_INPUT_MULTIPLE * max(math.ceil(side / _INPUT_MULTIPLE - 0.25), 2) for side in np.max(extents, 0))
    crop = options.crop or min(_CROP_IN_PEOPLE * float(np.median(person_sizes)), max(width, height))
    return (width, height), _INPUT_MULTIPLE * max(round(crop / _INPUT_MULTIPLE), 3)


def _learning_rate(step: int, options: TrainingSettings) -> float:
    done = (step + 1) / (options.steps + 1)
    return options.learning_rate * min(done / _WARM_UP_SHARE, 1, _DECAY_SLOPE * (1 - done))


def _fit(batches: Batches, options: TrainingSettings, work: Path, recipe: str) -> PoseNetwork:
    """AdamW in mixed precision, from the last checkpoint if there is one."""
    torch.manual_seed(options.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = PoseNetwork(options.size).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    checkpoint = work / "checkpoint.pt"
    losses = resume(checkpoint, recipe, network, optimiser)
    workers = max(core_count() - 1, 0) if device == "cuda" else 0
    loader = torch.utils.data.DataLoader(batches, None, sampler=range(len(losses), options.steps), num_workers=workers)  # type: ignore[arg-type,var-annotated]
    mixed_precision = has_bfloat16(device)

    def learn(batch: list[torch.Tensor]) -> None:
        crops, targets, weights = (part.to(device) for part in batch)
        optimiser.param_groups[0]["lr"] = _learning_rate(len(losses), options)
        with torch.autocast(device, torch.bfloat16, enabled=mixed_precision):
            maps = network(crops.permute(0, 3, 1, 2).float())
        loss = pose_maps.loss(maps.float().contiguous(), targets, weights)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        optimiser.step()
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise HpeError(f"The loss blew up at step {len(losses)}. Lower --learning-rate.")

    saved_at = time.monotonic()
    progress = tqdm(loader, "training", options.steps, unit="step", initial=len(losses), mininterval=2, disable=None)
    try:
        with progress:
            for batch in progress:
                with uninterrupted():  # a checkpoint of half a step would resume differently
                    learn(batch)
                progress.set_postfix(loss=f"{np.mean(losses[-50:]):.3f}", refresh=False)
                if time.monotonic() - saved_at > _CHECKPOINT_SECONDS or len(losses) == options.steps:
                    save_checkpoint(checkpoint, recipe, losses, network, optimiser)
                    with writing(work / "loss.png"):
                        plot_losses(losses, work / "loss.png")
                    if progress.disable:
                        tell(f"Step {len(losses)} of {options.steps}: the loss is {np.mean(losses[-50:]):.3f}.")
                    saved_at = time.monotonic()
    except KeyboardInterrupt:
        if losses:
            with uninterrupted():
                save_checkpoint(checkpoint, recipe, losses, network, optimiser)
                tell(f"Saved step {len(losses)}. The same command goes on from there.")
        raise
    return network
