"""Run pretrained models on stock PyTorch and compiled by tileDNN, and compare their answers."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io.wavfile
import scipy.signal
import torch
import transformers
from torch import Tensor, nn

import tilednn.torch
from classify import SAMPLE, read_photograph
from hub import hub_answers

MOST_ERROR = 1e-4  # Of the largest result.
LEAST_SERVED = 0.9
SAMPLE_RATE = 16_000


@dataclass(frozen=True)
class Task:
    modules: list[nn.Module]  # Those to compile.
    answer: Callable[[], tuple[str, Tensor]]  # In words, and the logits behind them.


@dataclass(frozen=True)
class Inputs:
    photograph: Path = SAMPLE
    speech: Path | None = None


def load(kind: Any, name: str, **settings: Any) -> Any:
    return kind.from_pretrained(name, local_files_only=not hub_answers(name), **settings)


def pixels(kind: Any, name: str, inputs: Inputs) -> Any:
    return load(kind, name)(read_photograph(inputs.photograph), return_tensors="pt")


def classify(name: str, inputs: Inputs) -> Task:
    model = load(transformers.AutoModelForImageClassification, name)
    is_vit = model.config.model_type == "vit"
    kind = transformers.ViTImageProcessorPil if is_vit else transformers.ConvNextImageProcessorPil
    batch = pixels(kind, name, inputs)

    def answer() -> tuple[str, Tensor]:
        logits = model(**batch).logits
        return model.config.id2label[logits.argmax().item()], logits

    return Task([model], answer)


def detect(name: str, inputs: Inputs) -> Task:
    # The checkpoint names its ResNet's layers as timm does. These names load it without timm.
    renamed = {rf"\.layer{n + 1}\.": f".encoder.stages.{n}.layers." for n in range(4)}
    for old, new, shortcut in (("conv", "convolution", 0), ("bn", "normalization", 1)):
        renamed[rf"\.model\.{old}1\."] = f".model.embedder.embedder.{new}."
        renamed |= {rf"\.{old}{n + 1}\.": f".layer.{n}.{new}." for n in range(3)}
        renamed[rf"\.downsample\.{shortcut}\."] = f".shortcut.{new}."
    settings = {"backbone": None, "backbone_config": transformers.ResNetConfig()}
    config = load(transformers.DetrConfig, name, **settings)
    model = load(transformers.DetrForObjectDetection, name, config=config, key_mapping=renamed)
    batch = pixels(transformers.DetrImageProcessorPil, name, inputs)

    def answer() -> tuple[str, Tensor]:
        found = model(**batch)
        chances, labels = found.logits[0].softmax(-1)[:, :-1].max(-1)
        names = [model.config.id2label[label] for label in labels[chances > 0.9].tolist()]
        return ", ".join(names), torch.cat([found.logits, found.pred_boxes], dim=-1)

    return Task([model], answer)


def fill_gaps(name: str, inputs: Inputs) -> Task:
    model, tokenizer = (
        load(transformers.BertForMaskedLM, name),
        load(transformers.AutoTokenizer, name),
    )
    texts = ["The capital of France is [MASK].", "She poured the [MASK] into a cup and drank it."]
    batch = tokenizer(texts, padding=True, return_tensors="pt")

    def answer() -> tuple[str, Tensor]:
        logits = model(**batch).logits
        return tokenizer.decode(
            logits.argmax(-1)[batch.input_ids == tokenizer.mask_token_id]
        ), logits

    return Task([model], answer)


def generation(model: Any, tokenizer: Any, **batch: Any) -> Callable[[], tuple[str, Tensor]]:
    def answer() -> tuple[str, Tensor]:
        settings = {"max_new_tokens": 20, "output_logits": True, "return_dict_in_generate": True}
        result = model.generate(**batch, do_sample=False, **settings)
        text = tokenizer.decode(result["sequences"][0], skip_special_tokens=True)
        return text, torch.stack(result["logits"])

    return answer


def continue_text(name: str, inputs: Inputs) -> Task:
    model, tokenizer = (
        load(transformers.GPT2LMHeadModel, name),
        load(transformers.AutoTokenizer, name),
    )
    batch = tokenizer("The history of the printing press begins", return_tensors="pt")
    return Task([model], generation(model, tokenizer, **batch, pad_token_id=0))


def read_speech(path: Path | None) -> Any:
    if path is None:
        return scipy.signal.chirp(np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE, 200, 2, 2000)
    rate, samples = scipy.io.wavfile.read(path)
    samples = samples.reshape(len(samples), -1).mean(axis=1)
    return scipy.signal.resample_poly(samples / np.abs(samples).max(), SAMPLE_RATE, rate)


def transcribe(name: str, inputs: Inputs) -> Task:
    model = load(transformers.WhisperForConditionalGeneration, name)
    processor = load(transformers.WhisperProcessor, name)
    batch = processor(read_speech(inputs.speech), sampling_rate=SAMPLE_RATE, return_tensors="pt")
    answer = generation(model, processor.tokenizer, **batch, language="en")
    return Task([model, model.get_encoder()], answer)  # `generate` calls the encoder by itself.


TASKS = {
    "microsoft/resnet-50": classify,
    "google/vit-base-patch16-224": classify,
    "google-bert/bert-base-uncased": fill_gaps,
    "openai-community/gpt2": continue_text,
    "openai/whisper-tiny": transcribe,
    "facebook/detr-resnet-50": detect,
}


@torch.inference_mode()
def compare(task: Task) -> tuple[str, bool]:
    """A report, and whether all is well."""
    stock_words, expected = task.answer()
    torch.compiler.reset()
    for module in task.modules:
        module.compile(backend="tilednn")
    tilednn.torch.reset_counters()
    words, logits = task.answer()
    if words != stock_words:
        return f"{words!r}, but stock PyTorch says {stock_words!r}", False
    error = ((logits - expected).abs().max() / expected.abs().max()).item()
    counted = tilednn.torch.counters()
    report = (
        f"{words!r}\n  error {error:.1e} of the largest logit; served {counted.served_fraction:.1%}"
        f" of {(counted.served_multiply_adds + counted.declined_multiply_adds) / 1e9:.1f} G"
        " multiply-adds"
    )
    return report, error <= MOST_ERROR and counted.served_fraction >= LEAST_SERVED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--photograph", type=Path, default=SAMPLE, help="default: a cat")
    parser.add_argument("--speech", type=Path, help="a WAV file; default: a rising tone")
    arguments = parser.parse_args()

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    failed = []
    for name in arguments.models:
        try:
            task = TASKS[name](name, Inputs(arguments.photograph, arguments.speech))
        except (OSError, ValueError) as error:
            sys.exit(f"Cannot load {name} or its input: {error}")
        report, is_well = compare(task)
        print(f"{name}: {report}", flush=True)
        failed += [] if is_well else [name]
    if failed:
        sys.exit(f"Too far from stock PyTorch, or too little served: {', '.join(failed)}")


if __name__ == "__main__":
    main()
