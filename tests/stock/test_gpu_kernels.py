"""The kernels that a GPU would get compile for NVIDIA's and AMD's, and keep arrays in registers."""

import os
import re
import subprocess
import sys
from ctypes import byref, c_float, c_size_t, create_string_buffer
from pathlib import Path

import pytest
from c_api import OURS, Library, dims
from problems import TRAINING


def problems(desc):
    image, half = desc([32, 128, 28, 28], "acdb"), desc([32, 128, 14, 14], "acdb")
    zero, one, two, three = (dims([size, size]) for size in range(4))
    same, depthwise = (image, one, zero, one, one), desc([128, 1, 1, 3, 3])
    rows, keys = desc([8, 512, 64], "abc"), desc([8, 64, 512], "acb")
    yield "matmul", rows, keys, None, desc([8, 512, 512], "abc")
    # A sum of more terms keeps its earlier ones in memory, on purpose.
    narrower = desc([32, 96, 28, 28], "acdb")
    yield "convolution_forward", TRAINING, 1, narrower, desc([128, 96, 3, 3]), None, *same
    yield "convolution_forward", TRAINING, 1, image, depthwise, None, *same
    yield "pooling_forward", TRAINING, 0x1FF, image, half, two, three, zero, one, zero
    yield "resampling_forward", TRAINING, 0x2FFF1, None, half, image
    yield "batch_normalization_forward", TRAINING, image, image, c_float(0.1), 0
    yield "tilednn_attention", rows, keys, rows, rows, None, c_float(1), 1, None, None


def save_sources(folder):
    """A cache blob holds each program's source, after the 8 bytes of its size."""
    library = Library(OURS)
    gpu = library.make("engine_create", 2, c_size_t(0))
    for name, *arguments in problems(library.desc):
        pd = library.make(name + "_primitive_desc_create", gpu, *arguments, None)
        primitive = library.make("primitive_create", pd)
        library.call("primitive_get_cache_blob", primitive, byref(size := c_size_t()), None)
        blob = create_string_buffer(size.value)
        library.call("primitive_get_cache_blob", primitive, byref(size), blob)
        start = blob.raw.index(b"typedef float real;")
        end = start + int.from_bytes(blob.raw[start - 8 : start], "little")
        (folder / f"{len(list(folder.iterdir()))}-{name}.cl").write_bytes(blob.raw[start:end])


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    settings = {"TILEDNN_OPENCL_DEVICES": "all", "TILEDNN_OPENCL_PLANS": "gpu"}
    subprocess.run([sys.executable, __file__, folder], env=os.environ | settings, check=True)
    return sorted(folder.iterdir())


@pytest.mark.parametrize("target", ["nvptx64-nvidia-nvcl", "amdgcn-amd-amdhsa"])
def test_nothing_is_left_in_private_memory(sources, target):
    assert len(sources) == 7
    clang = Path(sys.base_prefix) / "bin/clang-22"
    options = [
        "-cl-std=CL1.2",
        "-O3",
        "-nogpulib",
        "-S",
        "-emit-llvm",
        "-o",
        "-",
        "-target",
        target,
    ]
    for source in sources:
        code = subprocess.check_output([clang, *options, source], text=True)
        assert re.findall(r"alloca .*", code) == [], source.name


if __name__ == "__main__":
    save_sources(Path(sys.argv[1]))
