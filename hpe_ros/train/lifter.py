"""Trains the lifter, and writes it as ONNX."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from tqdm import tqdm

from hpe_ros.common import skeleton
from hpe_ros.lift.lifter import INPUTS
from hpe_ros.lift.virtual_camera import FEATURE_COUNT
from hpe_ros.runtime.onnx_edit import store_weights_as_half
from hpe_ros.train.exporting import to_onnx
from hpe_ros.train.lifter_data import Sequences, draw_sequences
from hpe_ros.train.lifter_network import MEMORY_SECONDS, MEMORY_WIDTH, LifterNetwork
from hpe_ros.train.mocap import Mocap
from hpe_ros.train.motions import Motions

_BATCH = 320
_BATCHES_A_DRAW = 2
_VALIDATION_SEQUENCES = 2048
_JOINT_WEIGHTS = torch.tensor([0.4] * 5 + [1.0] * 12)


def train_lifter(mocap_file: Path, output: Path, steps: int, seed: int) -> dict[str, float]:
    """Returns the errors on subjects that were left out of training."""
    mocap = Mocap.load(mocap_file)
    motions, rng = Motions(mocap, ~mocap.held_out), np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = LifterNetwork()
    optimisers = _optimisers(network)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 100, 1, 1.4 * (1 - step / steps)))
        for optimiser in optimisers
    ]
    progress = tqdm(range(steps), desc="training", unit="step", mininterval=2)
    for step in progress:
        part = step % _BATCHES_A_DRAW
        if part == 0:
            drawn = draw_sequences(motions, rng, _BATCH * _BATCHES_A_DRAW)
        loss = _loss(network, Sequences(*(array[part::_BATCHES_A_DRAW] for array in drawn)))
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
    _export(network, output)
    return _validate(network, draw_sequences(Motions(mocap, mocap.held_out), rng, _VALIDATION_SEQUENCES))


def _optimisers(network: LifterNetwork) -> list[torch.optim.Optimizer]:
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in network.named_parameters():
        inner = parameter.ndim == 2 and not name.startswith(("embed", "head"))
        (matrices if inner else others).append(parameter)
    return [
        torch.optim.Muon(matrices, lr=2e-3, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, lr=2e-3, weight_decay=0.0, fused=True),
    ]


def _errors(network: LifterNetwork, batch: Sequences) -> tuple[Tensor, Tensor, Tensor]:
    """The errors that the network makes, those that it expects, and its error in gravity's direction."""
    features, elapsed, true_joints, true_up, usable = map(torch.from_numpy, batch)
    with torch.autocast("cpu", torch.bfloat16):
        joints, up, expected = network.sequences(features, elapsed, usable)
    joints, true_joints = joints[usable], true_joints[usable]
    hips, true_hips = joints[:, skeleton.HIPS].mean(1), true_joints[:, skeleton.HIPS].mean(1)
    pose = (joints - hips[:, None] - true_joints + true_hips[:, None]).norm(dim=-1)
    ratio = hips.norm(dim=-1, keepdim=True) / true_hips.norm(dim=-1, keepdim=True)
    sideways = (hips / ratio - true_hips).norm(dim=-1, keepdim=True)
    made = torch.cat([pose, ratio.log().abs(), sideways], -1)
    return made, expected[usable], (up - true_up)[usable].norm(dim=-1)


def _loss(network: LifterNetwork, batch: Sequences) -> Tensor:
    made, expected, tilt = _errors(network, batch)
    pose = (made[:, : skeleton.JOINT_COUNT] * _JOINT_WEIGHTS).mean()
    honesty = (made.detach() / expected + expected.log()).mean()  # least when `expected` is the mean error
    return 10 * pose + 4 * made[:, -2].mean() + 2 * made[:, -1].mean() + tilt.mean() + 0.1 * honesty


@torch.no_grad()
def _validate(network: LifterNetwork, batch: Sequences) -> dict[str, float]:
    made, _, tilt = _errors(network, batch)
    first = np.nonzero(batch.usable)[1] == 0
    limbs = made[:, skeleton.LIMB_JOINTS]
    return {
        "mpjpe_mm": 1000 * limbs.mean().item(),
        "first_frame_mpjpe_mm": 1000 * limbs[torch.from_numpy(first)].mean().item(),
        "range_error_pct": 100 * made[:, -2].mean().item(),
        "tilt_error_deg": float(np.degrees(tilt.mean().item())),
    }


def _export(network: LifterNetwork, output: Path) -> None:
    inputs, outputs = INPUTS, ["joints", "up", "errors", "next_memory"]
    example = (torch.ones(2, FEATURE_COUNT), torch.ones(2), torch.zeros(2, len(MEMORY_SECONDS), MEMORY_WIDTH))
    onnx.save(store_weights_as_half(to_onnx(network, example, inputs, outputs, any_batch=True)), output)
