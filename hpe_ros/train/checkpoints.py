"""Training checkpoints in torch's format. They are loaded with `weights_only`, so that a file can't run code."""

import io
import pickle
from pathlib import Path

import torch

from hpe_ros.common.files import atomic, writing
from hpe_ros.errors import HpeError


def save_checkpoint(
    path: Path, recipe: str, losses: list[float], network: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> None:
    """`recipe` describes the data and options, so that no other run resumes from this one."""
    state = {"recipe": recipe, "losses": losses, "network": network.state_dict(), "optimiser": optimiser.state_dict()}
    buffer = io.BytesIO()  # torch's own writer would hide the cause of a full disk
    torch.save(state, buffer)
    with writing(path), atomic(path) as scratch:
        scratch.write_bytes(buffer.getvalue())


def resume(path: Path, recipe: str, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> list[float]:
    """Loads the checkpoint, if there is one, into `network` and `optimiser`. Returns the loss of each step so far."""
    if not path.exists():
        return []
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["recipe"] != recipe:
            raise HpeError(
                f"{path} is from a run with other data or options: {state['recipe']}. "
                "Delete it, or choose another --output."
            )
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        return state["losses"]
    except (OSError, EOFError, LookupError, TypeError, ValueError, RuntimeError, pickle.UnpicklingError) as error:
        # torch's own message advises turning `weights_only` off.
        raise HpeError(f"The checkpoint {path} is damaged or unreadable. Delete it to start afresh.") from error
