"""Tells whether weights have changed since they were packed.

Version counters miss writes through `.data`, and fused optimizers'. But PyTorch notes any request
to write to a copy-on-write storage, and when no copy is alive that is all that it does. So each
storage is marked copy-on-write, and one that has lost its mark is hashed to see if it did change.

Memory that PyTorch does not own, such as a mapped file, cannot be marked, and a NumPy or DLPack
view writes past the mark. Nor can PyTorch write to a marked storage once its tensor is resized, as
buffers are. So all of those are hashed whole at each call.
"""

import threading
from functools import partial
from weakref import WeakKeyDictionary, ref

import torch
from torch import Tensor, UntypedStorage
from torch.nn import Parameter

from tilednn import _native
from tilednn.torch._compiler.values import address_of

_is_marked = torch._C._is_cow_tensor  # type: ignore[attr-defined]


def _may_be_marked(tensor: Tensor) -> bool:
    """A storage stops being resizable when NumPy is given a view of it."""
    storage = tensor.untyped_storage()
    if not (isinstance(tensor, Parameter) and storage.resizable()):
        return False
    # Taking a DLPack view clears the mark. An older one shows only as a holder besides `tensor` and
    # `storage`, or of `tensor` itself, which autograd holds too if it requires a gradient.
    return _is_marked(tensor) or (
        torch._C._storage_Use_Count(storage._cdata) == 2
        and (tensor.requires_grad or tensor._use_count() == 1)  # type: ignore[attr-defined]
    )


def _resize_unmarked(reference: "ref[UntypedStorage]", size: int) -> UntypedStorage | None:
    """PyTorch 2.14 fails an assertion at the next write to a storage resized while marked."""
    if (storage := reference()) is not None:
        storage.data_ptr()
        UntypedStorage.resize_(storage, size)
    return storage


def is_worth_watching(tensor: Tensor) -> bool:
    """Hashing a large matrix costs as much as packing saves, unless it also saves a cast."""
    is_large_matrix = tensor.dim() == 2 and tensor.numel() >= 1 << 16
    return not is_large_matrix or _may_be_marked(tensor) or torch.is_autocast_enabled("cpu")


def _span(tensor: Tensor) -> tuple[int, int]:
    """The address and the size of the bytes that hold a tensor."""
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    elements = tensor.numel() and 1 + sum((size - 1) * stride for size, stride in axes)
    return address_of(tensor), elements * tensor.element_size()


class _Marks:
    """One for the process, since a new mark hides the loss of the old one from other programs."""

    def __init__(self) -> None:
        self.renewals = 0
        self._hashes: WeakKeyDictionary[UntypedStorage, int] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def hash_of(self, tensor: Tensor) -> int | None:
        """Of its whole storage, which is left marked. None if it cannot be marked."""
        if not _may_be_marked(tensor):
            return None
        storage = tensor.untyped_storage()
        with self._lock:
            if not (_is_marked(tensor) and storage in self._hashes):
                try:
                    torch._lazy_clone(tensor)
                except RuntimeError:
                    return None
                vars(storage)["resize_"] = partial(_resize_unmarked, ref(storage))
                self.renewals += 1
                start = address_of(tensor) - int(tensor.storage_offset()) * tensor.element_size()
                self._hashes[storage] = _native.Spans([(start, storage.nbytes())]).hash()
            return self._hashes[storage]


_marks = _Marks()


class Watch:
    """It holds no tensor, so that weights die with their model. They must stay where they are."""

    def __init__(self, weights: list[Tensor]) -> None:
        hashes = dict(enumerate(map(_marks.hash_of, weights)))
        self._hashes = {index: found for index, found in hashes.items() if found is not None}
        self._renewals = -1
        self._unmarked = _native.Spans([_span(weights[i]) for i in hashes if i not in self._hashes])
        self._unmarked_hash = self._unmarked.hash()

    def sees_change(self, weights: list[Tensor]) -> bool:
        if self._unmarked.hash() != self._unmarked_hash:
            return True
        renewals = _marks.renewals
        if renewals == self._renewals and all(
            map(_is_marked, map(weights.__getitem__, self._hashes))
        ):
            return False
        self._renewals = renewals
        return any(_marks.hash_of(weights[index]) != old for index, old in self._hashes.items())
