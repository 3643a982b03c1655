"""Time whole models in eager PyTorch, with and without tileDNN, and print a Markdown table."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import torch
import transformers

import tilednn.torch
from timing import compare

Case = tuple[str, Callable[[], object]]
SEQUENCE_LENGTH = 128


def resnet50(batch: int) -> Iterator[Case]:
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000))
    images = torch.randn(batch, 3, 224, 224)
    for name, layout in (("nchw", torch.contiguous_format), ("channels-last", torch.channels_last)):
        model.eval().to(memory_format=layout)
        yield f"ResNet-50, {name}", partial(model, images.contiguous(memory_format=layout))


def bert_base(batch: int) -> Iterator[Case]:
    config = transformers.BertConfig()
    tokens = torch.randint(config.vocab_size, (batch, SEQUENCE_LENGTH))
    model = transformers.BertModel(config).eval()
    yield f"BERT-base, {SEQUENCE_LENGTH} tokens", partial(model, tokens)


MODELS = {"resnet50": resnet50, "bert-base": bert_base}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 8])
    parser.add_argument("--rounds", type=int, default=7, help="turns that each side is timed for")
    arguments = parser.parse_args()
    if min(arguments.rounds, *arguments.batches) < 1:
        parser.error("--rounds and --batches must be at least 1")

    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads, seeded weights\n")
    print("| model | batch | stock, ms | tileDNN, ms | speed-up | multiply-adds served |")
    print("| --- | --- | --- | --- | --- | --- |")
    for model in arguments.models:
        for batch in arguments.batches:
            for name, call in MODELS[model](batch):
                tilednn.torch.reset_counters()
                times = compare(call, arguments.rounds)
                print(
                    f"| {name} | {batch} | {times.stock * 1e3:.1f} | {times.ours * 1e3:.1f} "
                    f"| {times.speedup:.2f}x | {tilednn.torch.counters().served_fraction:.0%} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
