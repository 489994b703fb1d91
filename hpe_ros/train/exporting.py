"""From torch to ONNX."""

import io
import warnings

import onnx
import torch
from torch import Tensor


def to_onnx(
    network: torch.nn.Module,
    example: tuple[Tensor, ...],
    inputs: list[str],
    outputs: list[str],
    any_batch: bool = False,
) -> onnx.ModelProto:
    """Traces `network` on `example`. The graph has the example's shapes, except for the first axis with `any_batch`."""
    file = io.BytesIO()
    axes = {name: {0: "batch"} for name in inputs + outputs} if any_batch else None
    with warnings.catch_warnings():
        # This exporter warns that it is the older one; the newer needs another package.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            example,
            file,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=outputs,
            opset_version=17,
            dynamic_axes=axes,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())
