"""Checkpoints as plain arrays: torch's own format is a pickle, and loading one can run code."""

import zipfile
from pathlib import Path

import numpy as np
import torch

from hpe_ros.common.files import atomic
from hpe_ros.errors import HpeError


def save_checkpoint(
    path: Path, recipe: str, losses: list[float], network: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> None:
    arrays = {f"network/{name}": value.cpu().numpy() for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        arrays |= {f"optimiser/{index}/{name}": value.cpu().numpy() for name, value in state.items()}
    with atomic(path) as scratch:
        np.savez(scratch, recipe=recipe, losses=losses, **arrays)


def resume(path: Path, recipe: str, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> list[float]:
    """Returns the losses so far, one a step."""
    if not path.exists():
        return []
    try:
        with np.load(path) as file:
            arrays = dict(file)
        if str(arrays["recipe"]) != recipe:
            raise HpeError(
                f"{path} is from a run with other data or options: {arrays['recipe']}. "
                "Delete it, or choose another --output."
            )
        network.load_state_dict(
            {
                key.removeprefix("network/"): torch.from_numpy(a)
                for key, a in arrays.items()
                if key.startswith("network/")
            }
        )
        state: dict[int, dict] = {}
        parameters = optimiser.param_groups[0]["params"]
        for key, array in arrays.items():
            if key.startswith("optimiser/"):
                _, index, name = key.split("/")
                value = torch.from_numpy(array)
                # The fused optimiser needs each moment laid out in memory as its parameter is.
                state.setdefault(int(index), {})[name] = (
                    torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
                )
        optimiser.load_state_dict({"state": state, "param_groups": optimiser.state_dict()["param_groups"]})
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise HpeError(f"The checkpoint {path} is damaged ({error}). Delete it to start afresh.") from error
    return arrays["losses"].tolist()
