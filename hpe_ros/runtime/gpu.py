"""Runs a TensorRT engine on torch's tensors, and replays GPU work as a CUDA graph."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from hpe_ros.errors import HpeError
from hpe_ros.runtime import engines

_WARM_UP_RUNS = 3  # before a capture, since lazy allocations can't be captured


class Engine:
    """A TensorRT engine with one input and one float32 output, both of fixed shape."""

    def __init__(self, trt: Any, serialized: bytes, input_name: str, output_name: str) -> None:
        """`trt` is the tensorrt or tensorrt_rtx module that built `serialized`."""
        self._input_name = input_name
        self._output_name = output_name
        self._runtime = trt.Runtime(engines.logger(trt))  # must outlive the engine, and the engine its context
        self._engine = self._runtime.deserialize_cuda_engine(serialized)
        self._context = None if self._engine is None else self._engine.create_execution_context()
        if self._context is None:
            raise HpeError("TensorRT can't load the engine on this GPU; its log says why. Is the GPU out of memory?")
        shape = tuple(self._context.get_tensor_shape(output_name))
        if min(shape) < 0:
            raise HpeError("This model's output size depends on the image, even without its NMS. Use runtime openvino.")
        self._output = torch.empty(shape, device="cuda")

    def __call__(self, values: Tensor) -> Tensor:
        """Queues a run on torch's current stream. Every call returns the same tensor, and overwrites it."""
        context: Any = self._context
        queued = (
            context.set_tensor_address(self._input_name, values.data_ptr())
            and context.set_tensor_address(self._output_name, self._output.data_ptr())
            and context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
        )
        if not queued:
            raise RuntimeError("TensorRT failed to run the engine")
        return self._output


class Stream:
    """A CUDA stream of its own. On the device "cpu" the same calls run in place, so tests need no GPU."""

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self._stream = torch.cuda.Stream(self.device) if self.device.type == "cuda" else None

    def current(self) -> AbstractContextManager:
        """Within this context, torch queues its work on this stream."""
        return nullcontext() if self._stream is None else torch.cuda.stream(self._stream)

    def wait(self) -> None:
        """Returns when all queued work is done."""
        if self._stream is not None:
            self._stream.synchronize()

    def host_buffer(self, like: Tensor) -> Tensor:
        """Pinned memory, which the GPU copies from and to without blocking."""
        return torch.zeros(like.shape, dtype=like.dtype, pin_memory=self._stream is not None)

    def captured(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """`work` as a CUDA graph, which costs one launch. Its shapes and its inputs' addresses must never change."""
        if self._stream is None:
            return work
        for _ in range(_WARM_UP_RUNS):
            work()
        self.wait()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            output = work()

        def replay() -> Tensor:
            graph.replay()
            return output

        return replay
