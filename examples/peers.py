"""A model under ONNX Runtime and OpenVINO, both in float32 and on as many threads as PyTorch."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves


class _Flattened(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(tree_leaves(self.network(inputs)))


def export(network: nn.Module, inputs: Tensor, path: Path) -> None:
    """Unless an earlier run has."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        program = torch.onnx.export(_Flattened(network).eval(), (inputs,), verbose=False)
        assert program
        program.save(unfinished := path.with_suffix(".part.onnx"))
        unfinished.rename(path)


def onnx_runtime(path: Path, inputs: Tensor) -> Callable[[], Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: inputs.numpy()}
    return lambda: session.run(None, feed)


def openvino(path: Path, inputs: Tensor) -> Callable[[], Any]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # It reports each import.
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_HYPER_THREADING": True,
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda: request.infer(inputs.numpy(), share_inputs=True, share_outputs=True).to_tuple()


RUNTIMES = {"ONNX Runtime": onnx_runtime, "OpenVINO": openvino}
