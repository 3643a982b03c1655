"""Each layer includes only itself and those below it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PRIVATE = {folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir()}

# For each folder, how the paths of the private headers that it may include begin. The longest
# match counts.
ALLOWED = {
    "src/core": ("core/",),
    "src/ops": ("core/", "ops/"),
    "src/graph": ("core/", "ops/", "graph/"),
    "src/cpu/kernels": ("core/base.hpp", "core/types.hpp", "cpu/kernels/"),
    "src/cpu": ("core/", "ops/", "cpu/"),
    "src/gpu": ("core/", "ops/", "gpu/"),
    "src/api": (
        "core/",
        "ops/",
        "graph/",
        "cpu/device.hpp",
        "cpu/pool.hpp",
        "cpu/sgemm.hpp",
        "gpu/opencl/",
        "api/",
    ),
    "include": (),
    "python": (),
    "examples": (),
    "tests": (),
}
OLDER_INTERFACES = ["mkldnn-common", "mkldnn-1", "mkldnn-0", "mkl-2017"]


def sources(folder):
    nested = [ROOT / other for other in ALLOWED if other.startswith(folder + "/")]
    return [
        path
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".h", ".hpp", ".c", ".cpp") and not set(nested) & set(path.parents)
    ]


def includes(path):
    return re.findall(r'^\s*#\s*include\s*["<]([^">]+)', path.read_text(), re.MULTILINE)


def test_every_private_folder_is_a_layer():
    assert {f"src/{name}" for name in PRIVATE} <= set(ALLOWED)


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_layer_includes_only_those_below(folder):
    strays = [
        f"{path.relative_to(ROOT)} includes {header}"
        for path in sources(folder)
        for header in includes(path)
        if header.split("/")[0] in {*PRIVATE, "src", ".."}
        and not header.startswith(ALLOWED[folder])
    ]
    assert not strays


def test_only_kernels_see_highway():
    kernels = ROOT / "src/cpu/kernels"
    users = {
        path.parent
        for path in (ROOT / "src").rglob("*pp")
        if any(name.startswith(("hwy/", "cpu/kernels/simd")) for name in includes(path))
    }
    assert users == {kernels}


@pytest.mark.parametrize("folder", ["oneapi", *OLDER_INTERFACES])
def test_no_interface_depends_on_an_older_one(folder):
    """Except that the two of MKL-DNN share a folder."""
    allowed = {folder, "mkldnn-common"} if folder.startswith("mkldnn") else {folder}
    used = {name.split("/")[0] for path in sources(f"include/{folder}") for name in includes(path)}
    assert used & set(OLDER_INTERFACES) <= allowed
