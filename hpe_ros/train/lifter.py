"""`hpe train lifter`: trains the 2D-to-3D network on synthetic views of mocap, with Muon and AdamW."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from hpe_ros.common import skeleton
from hpe_ros.common.files import atomic, writing
from hpe_ros.lift.lifter import INPUTS
from hpe_ros.lift.virtual_camera import FEATURE_COUNT
from hpe_ros.runtime.onnx_edit import store_weights_as_half
from hpe_ros.train.exporting import to_onnx
from hpe_ros.train.lifter_data import Sequences, draw_sequences
from hpe_ros.train.lifter_network import MEMORY_SECONDS, MEMORY_WIDTH, LifterNetwork
from hpe_ros.train.mocap import Mocap
from hpe_ros.train.motions import Motions
from hpe_ros.train.precision import has_bfloat16

_BATCH = 320  # sequences
_BATCHES_PER_DRAW = 2  # drawing more sequences at once is faster
_VALIDATION_SEQUENCES = 2048

# The learning rate is trapezoidal: it rises, holds, and falls to zero.
_LEARNING_RATE = 2e-3
_WARM_UP_STEPS = 100
_DECAY_SLOPE = 1.4  # it falls over the last 1 / 1.4 of the steps
_WEIGHT_DECAY = 0.02
_MAX_GRADIENT_NORM = 1.0  # limits the harm of one bad batch

# The errors of a frame: one for each joint, and then these two.
_RANGE = skeleton.JOINT_COUNT
_SIDEWAYS = skeleton.JOINT_COUNT + 1

# The terms of the loss. Raising one trades the others' accuracy for it.
_POSE_WEIGHT = 10  # per metre
_JOINT_WEIGHTS = torch.tensor([0.4] * 5 + [1.0] * 12)  # the face is not in the mocap, so it counts less
_RANGE_WEIGHT = 4  # per log ratio
_SIDEWAYS_WEIGHT = 2  # per metre
_UNCERTAINTY_WEIGHT = 0.1


def train_lifter(mocap_file: Path, output: Path, steps: int, seed: int) -> dict[str, float]:
    """Writes the lifter to `output` as ONNX. Returns its errors on the subjects that were left out of training."""
    mocap = Mocap.load(mocap_file)
    motions = Motions(mocap, ~mocap.held_out)
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = LifterNetwork()
    optimisers = _optimisers(network)

    def rate_factor(step: int) -> float:
        return min((step + 1) / _WARM_UP_STEPS, 1, _DECAY_SLOPE * (1 - step / steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate_factor) for optimiser in optimisers]
    progress = tqdm(range(steps), desc="training", unit="step", mininterval=2, disable=None)
    for step in progress:
        part = step % _BATCHES_PER_DRAW
        if part == 0:
            drawn = draw_sequences(motions, rng, _BATCH * _BATCHES_PER_DRAW)
        loss = _loss(network, Sequences(*(array[part::_BATCHES_PER_DRAW] for array in drawn)))
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
    _export(network, output)
    return _validate(network, draw_sequences(Motions(mocap, mocap.held_out), rng, _VALIDATION_SEQUENCES))


def _optimisers(network: LifterNetwork) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers' matrices, and AdamW for the first and last layers, biases and norms."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in network.named_parameters():
        if parameter.ndim == 2 and not name.startswith(("embed", "head")):
            matrices.append(parameter)
        else:
            others.append(parameter)
    return [
        torch.optim.Muon(matrices, lr=_LEARNING_RATE, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, lr=_LEARNING_RATE, weight_decay=0.0, fused=True),
    ]


def _errors(network: LifterNetwork, batch: Sequences) -> tuple[Tensor, Tensor, Tensor]:
    """For the N usable frames: the network's errors (N, 19), those that it expects, and its error in up (N,)."""
    features, elapsed, true_joints, true_up, usable = map(torch.from_numpy, batch)
    with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16("cpu")):
        joints, up, expected = network.sequences(features, elapsed, usable)
    joints, true_joints = joints[usable], true_joints[usable]
    hips, true_hips = joints[:, skeleton.HIPS].mean(1), true_joints[:, skeleton.HIPS].mean(1)
    pose = (joints - hips[:, None] - true_joints + true_hips[:, None]).norm(dim=-1)
    ratio = hips.norm(dim=-1, keepdim=True) / true_hips.norm(dim=-1, keepdim=True)
    sideways = (hips / ratio - true_hips).norm(dim=-1, keepdim=True)
    errors = torch.cat([pose, ratio.log().abs(), sideways], -1)
    return errors, expected[usable], (up - true_up)[usable].norm(dim=-1)


def _loss(network: LifterNetwork, batch: Sequences) -> Tensor:
    errors, expected, tilt = _errors(network, batch)
    pose = (errors[:, : skeleton.JOINT_COUNT] * _JOINT_WEIGHTS).mean()
    # The Laplace negative log-likelihood is least when `expected` is the mean error.
    uncertainty = (errors.detach() / expected + expected.log()).mean()
    return (
        _POSE_WEIGHT * pose
        + _RANGE_WEIGHT * errors[:, _RANGE].mean()
        + _SIDEWAYS_WEIGHT * errors[:, _SIDEWAYS].mean()
        + tilt.mean()
        + _UNCERTAINTY_WEIGHT * uncertainty
    )


@torch.no_grad()
def _validate(network: LifterNetwork, batch: Sequences) -> dict[str, float]:
    errors, _, tilt = _errors(network, batch)
    first = np.nonzero(batch.usable)[1] == 0
    limbs = errors[:, skeleton.LIMB_JOINTS]
    return {
        "mpjpe_mm": 1000 * limbs.mean().item(),
        "first_frame_mpjpe_mm": 1000 * limbs[torch.from_numpy(first)].mean().item(),
        "range_error_pct": 100 * errors[:, _RANGE].mean().item(),
        "tilt_error_deg": float(np.degrees(tilt.mean().item())),
    }


def _export(network: LifterNetwork, output: Path) -> None:
    outputs = ["joints", "up", "errors", "next_memory"]
    example = (torch.ones(2, FEATURE_COUNT), torch.ones(2), torch.zeros(2, len(MEMORY_SECONDS), MEMORY_WIDTH))
    model = store_weights_as_half(to_onnx(network, example, INPUTS, outputs, any_batch=True))
    with writing(output), atomic(output) as scratch:
        scratch.write_bytes(model.SerializeToString())
