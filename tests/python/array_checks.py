"""Arrays in every layout that NumPy allows, and comparing them with PyTorch's doubles."""

import numpy as np
import torch


def awkward(rng, values, writable=False):
    """`values` in another layout. Unless `writable`, some of them may repeat."""
    ways = ["plain", "plain", "permuted", "permuted", "sliced", "flipped", "unaligned", "swapped"]
    way = rng.choice([*ways, "field"] + ([] if writable else ["broadcast", "windows", "read-only"]))
    values = np.array(values, values.dtype.newbyteorder("="), order="C")
    if values.ndim == 0 or values.size == 0 or way == "plain":
        return values
    axis = rng.randrange(values.ndim)
    match way:
        case "permuted":
            order = rng.sample(range(values.ndim), values.ndim)
            return values.transpose(order).copy().transpose(np.argsort(order))
        case "sliced":
            return values.repeat(2, axis)[(slice(None),) * axis + (slice(1, None, 2),)]
        case "flipped":
            return np.flip(np.flip(values, axis).copy(), axis)
        case "unaligned":
            raw = bytearray(b"\0" + values.tobytes())
            return np.ndarray(values.shape, values.dtype, raw, offset=1)
        case "swapped":
            return values.astype(values.dtype.newbyteorder())
        case "field":
            records = np.empty(values.shape, [("value", values.dtype), ("tag", "u1")])
            records["value"] = values
            return records["value"]
        case "broadcast":
            return np.broadcast_to(values.take([0], axis), values.shape)
        case "windows":
            strides = [values.itemsize] * values.ndim
            return np.lib.stride_tricks.as_strided(values, strides=strides, writeable=False)
    values.flags.writeable = False
    return values


def doubles(*arrays):
    return [None if a is None else torch.from_numpy(np.array(a, float, order="C")) for a in arrays]


def assert_near(result, expected):
    """Within rounding of the largest result, which stands in for the terms of a sum."""
    if isinstance(result, torch.Tensor):
        epsilon, result = torch.finfo(result.dtype).eps, result.double()
    else:
        epsilon, (result,) = float(np.finfo(result.dtype).eps), doubles(result)
    # Sums in 16 bits are made in float32, and rounded once.
    tolerance = 2 * epsilon if epsilon > 1e-6 else 128 * epsilon
    scale = max(expected.abs().max().item(), 1) if expected.numel() else 0
    torch.testing.assert_close(result, expected, rtol=0, atol=tolerance * scale)
