"""Train a small network with DistributedDataParallel, and print the loss at each step.

torchrun --standalone --nproc-per-node 2 examples/train_distributed.py
"""

import argparse

import torch
from torch import distributed, nn

import tilednn.torch

STEPS = 12


def network() -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.SiLU(),
        nn.Conv2d(32, 32, 3, stride=2, padding=1),
        nn.SiLU(),
        nn.Flatten(),
        nn.Linear(32 * 8 * 8, 10),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", action="store_true", help="leave tileDNN off")
    if not parser.parse_args().stock:
        tilednn.torch.enable()  # The one line that each process adds.

    distributed.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(network())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    torch.manual_seed(1 + distributed.get_rank())  # Each process has its own share of the data.
    images, labels = torch.randn(16, 3, 16, 16), torch.randint(10, (16,))

    for step in range(STEPS):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        total = loss.detach().clone()
        distributed.all_reduce(total)
        if distributed.get_rank() == 0:
            print(f"step {step}: loss {total.item() / distributed.get_world_size():.6f}")
    if distributed.get_rank() == 0:
        print(f"tileDNN served {tilednn.torch.counters().served_fraction:.0%} of the multiply-adds")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
