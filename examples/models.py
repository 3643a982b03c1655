"""Whole models with seeded weights, each with a way to make a batch for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import torch
import transformers
from torch import Tensor, nn


@dataclass(frozen=True)
class Model:
    build: Callable[[], nn.Module]
    batch: Callable[[int], Tensor]
    trains: bool = False


class UNet(nn.Module):
    """One level of a U-Net, which holds the levels below it."""

    def __init__(self, inputs: int, width: int, levels: int) -> None:
        super().__init__()
        self.down = self._block(inputs, width)
        self.below = None
        if levels > 1:
            below = UNet(width, 2 * width, levels - 1)
            self.below = nn.Sequential(
                nn.MaxPool2d(2), below, nn.ConvTranspose2d(2 * width, width, 2, 2)
            )
            self.up = self._block(2 * width, width)

    @staticmethod
    def _block(inputs: int, width: int) -> nn.Module:
        layers: list[nn.Module] = []
        for channels in (inputs, width):
            convolution = nn.Conv2d(channels, width, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.down(images)
        if self.below is not None:
            features = self.up(torch.cat([features, self.below(features)], dim=1))
        return features


def _resnet(**settings: object) -> nn.Module:
    config = transformers.ResNetConfig(num_labels=1000, **settings)
    return cast(nn.Module, transformers.ResNetForImageClassification(config))


def _resnext50() -> nn.Module:
    """ResNet-50 with each bottleneck twice as wide, and its 3x3 layer in 32 groups."""
    model: Any = _resnet()
    unit = transformers.models.resnet.modeling_resnet.ResNetConvLayer
    for stage in model.resnet.encoder.stages:
        for bottleneck in stage.layers:
            narrow, spatial, widen = (layer.convolution for layer in bottleneck.layer)
            width = 2 * spatial.out_channels
            grouped = unit(width, width)
            grouped.convolution = nn.Conv2d(
                width, width, 3, spatial.stride, 1, groups=32, bias=False
            )
            bottleneck.layer = nn.Sequential(
                unit(narrow.in_channels, width, kernel_size=1),
                grouped,
                unit(width, widen.out_channels, kernel_size=1, activation=None),
            )
    return cast(nn.Module, model)


def _efficientnet_b0() -> nn.Module:
    config = transformers.EfficientNetConfig(
        width_coefficient=1.0, depth_coefficient=1.0, hidden_dim=1280
    )
    model: nn.Module = transformers.EfficientNetModel(config)
    model.pooler = nn.AdaptiveAvgPool2d(1)  # Its own overhangs the image, which OpenVINO refuses.
    # As initialised, its activations fall through the denormals to zero. So learn the statistics.
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_parameters()
            module.momentum = 1.0
    with torch.no_grad():
        model(_images(2))
    return model


def _conformer() -> nn.Module:
    config = transformers.Wav2Vec2BertConfig(
        hidden_size=256, num_hidden_layers=12, num_attention_heads=4, intermediate_size=1024
    )
    return cast(nn.Module, transformers.Wav2Vec2BertModel(config))


def _images(batch: int, side: int = 224) -> Tensor:
    return torch.randn(batch, 3, side, side)


MODELS = {
    "resnet50": Model(_resnet, _images),
    "resnext50": Model(_resnext50, _images),
    "efficientnet-b0": Model(_efficientnet_b0, _images),
    "convnext-t": Model(lambda: transformers.ConvNextModel(transformers.ConvNextConfig()), _images),
    "unet": Model(lambda: UNet(3, 32, levels=5), partial(_images, side=128)),
    "conformer": Model(_conformer, lambda batch: torch.randn(batch, 250, 160)),
    "bert-base": Model(
        lambda: transformers.BertModel(transformers.BertConfig()),
        lambda batch: torch.randint(30_000, (batch, 128)),
    ),
    "lstm": Model(
        lambda: nn.LSTM(256, 512, num_layers=2), lambda batch: torch.randn(100, batch, 256)
    ),
    "resnet18-training": Model(
        partial(_resnet, layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512]),
        _images,
        trains=True,
    ),
}
