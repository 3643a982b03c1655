"""Runs a model under PyTorch, after importing the modules that the arguments name, in order."""

import importlib
import re
import sys
from pathlib import Path

for name in sys.argv[1:]:
    importlib.import_module(name)


def main():
    import torch

    import tilednn.torch

    torch.manual_seed(0)
    layers = torch.nn.Conv2d(32, 32, 3), torch.nn.ReLU(), torch.nn.Linear(26, 300)
    model, images = torch.nn.Sequential(*layers), torch.randn(4, 32, 28, 28)
    with torch.no_grad():
        expected = model(images)
        with tilednn.torch.enable():
            torch.testing.assert_close(model(images), expected)
    assert tilednn.torch.counters().served_calls >= 2
    with torch.no_grad():
        torch.testing.assert_close(torch.compile(model, backend="tilednn")(images), expected)

    runtimes = set(re.findall(r"/.*/lib[gi]?omp.*", Path("/proc/self/maps").read_text()))
    assert len(runtimes) == 1, runtimes
    print(f"tileDNN ran under PyTorch {torch.__version__}, with {runtimes.pop()}")


main()
