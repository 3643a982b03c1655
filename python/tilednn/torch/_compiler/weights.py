"""Tells whether weights have changed since they were packed.

Version counters miss writes through `.data`, and fused optimizers'. But PyTorch notes any request
to write to a copy-on-write storage, and when no copy is alive that is all that it does. So each
storage is marked copy-on-write, and one that has lost its mark is hashed to see if it did change.

Memory that PyTorch does not own, such as a mapped file, cannot be marked, and an earlier NumPy
view writes past the mark. For those there are the version counters, and a sample of the bytes.

PyTorch cannot write to a marked storage once it is resized, and modules do resize their buffers.
So only parameters are marked, and buffers are hashed whole at each call.
"""

import threading
from operator import attrgetter
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn import Parameter

from tilednn import _native
from tilednn.torch._compiler.values import address_of

SAMPLED_BYTES = 1024

_is_marked = torch._C._is_cow_tensor  # type: ignore[attr-defined]
_version = attrgetter("_version")


def _span(tensor: Tensor) -> tuple[int, int]:
    """The address and the size of the bytes that hold a tensor."""
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    elements = tensor.numel() and 1 + sum((size - 1) * stride for size, stride in axes)
    return address_of(tensor), elements * tensor.element_size()


class _Marks:
    """One for the process, since a new mark hides the loss of the old one from other programs."""

    def __init__(self) -> None:
        self.renewals = 0
        self._hashes: WeakKeyDictionary[torch.UntypedStorage, int] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def hash_of(self, tensor: Tensor) -> int | None:
        """Of its whole storage, which is left marked. None if it cannot be marked."""
        storage = tensor.untyped_storage()
        with self._lock:
            if not (_is_marked(tensor) and storage in self._hashes):
                try:
                    torch._lazy_clone(tensor)
                except RuntimeError:
                    return None
                self.renewals += 1
                start = address_of(tensor) - int(tensor.storage_offset()) * tensor.element_size()
                self._hashes[storage] = _native.Spans([(start, storage.nbytes())]).hash()
            return self._hashes[storage]


_marks = _Marks()


class Watch:
    """It holds no tensor, so that weights die with their model. They must stay where they are."""

    def __init__(self, weights: list[Tensor]) -> None:
        parameters = [index for index, x in enumerate(weights) if isinstance(x, Parameter)]
        self._parameters = _native.Spans([_span(weights[index]) for index in parameters])
        self._buffers = _native.Spans([_span(x) for x in weights if not isinstance(x, Parameter)])
        self._sample = self._read_bytes()
        self._renewals = -1
        hashes = {index: _marks.hash_of(weights[index]) for index in parameters}
        self._hashes = {index: found for index, found in hashes.items() if found is not None}
        unmarked = (index for index in parameters if index not in self._hashes)
        self._counted = [index for index in unmarked if not weights[index].is_inference()]
        self._versions = self._read_versions(weights)

    def _read_bytes(self) -> tuple[int, int]:
        return self._parameters.hash(SAMPLED_BYTES), self._buffers.hash()

    def _read_versions(self, weights: list[Tensor]) -> list[int]:
        return list(map(_version, map(weights.__getitem__, self._counted)))

    def sees_change(self, weights: list[Tensor]) -> bool:
        if self._read_versions(weights) != self._versions:
            return True
        if self._read_bytes() != self._sample:
            return True
        renewals = _marks.renewals
        if renewals == self._renewals and all(
            map(_is_marked, map(weights.__getitem__, self._hashes))
        ):
            return False
        self._renewals = renewals
        return any(_marks.hash_of(weights[index]) != old for index, old in self._hashes.items())
