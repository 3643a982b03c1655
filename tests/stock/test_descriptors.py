"""Memory descriptors and the names of enumerators, with stock oneDNN as the oracle."""

import random
import re
from ctypes import c_char_p, c_int

import pytest
from c_api import F32, OURS, ROOT, RUNTIME, S4, STOCK, TAGS, Library, Refused, dims

LAYOUTS = TAGS[2:]
CASES = 2000
BOOLEAN, F4_E3M0 = 8, 15
DEBUG_HEADER = (ROOT / "include/oneapi/dnnl/dnnl_debug.h").read_text()


@pytest.fixture(scope="module")
def libraries():
    return Library(OURS), Library(STOCK)


def axes_of(tag):
    return len(re.match("[A-Za-z]+", tag)[0])


def outcome(library, make, case):
    try:
        return library.facts(make(library, *case))
    except Refused as refusal:
        return refusal.args[0]


def assert_agree(libraries, make, *case, forget=lambda facts: None):
    """Returns whether both accepted. `forget` drops the facts that carry no meaning."""
    ours, stock = (outcome(library, make, case) for library in libraries)
    for facts in ours, stock:
        if isinstance(facts, dict):
            forget(facts)
    assert ours == stock, case
    return isinstance(ours, dict)


def random_tensors(seed):
    rng = random.Random(seed)
    small = [tag for tag in LAYOUTS if axes_of(tag) <= 4]
    pools = [small, [tag for tag in small if tag.isalpha()], ["aBc16b", "aBcd8b", "aBcd4b"]]
    for _ in range(CASES):
        tag = rng.choice(rng.choice(pools))
        yield rng, [rng.choice([1, 2, 3, 4, 16, 32, 40]) for _ in range(axes_of(tag))], tag


def test_every_tag(libraries):
    assert len(LAYOUTS) == 873
    rng = random.Random(1)
    for tag in LAYOUTS * 4:
        sizes = [[0, 1, 2, 3, 17, 32, 70] if axis < 5 else [1, 2] for axis in range(axes_of(tag))]
        shape = [rng.choice(choices) for choices in sizes]
        assert assert_agree(libraries, Library.desc, shape, tag)


def test_every_type_has_its_size(libraries):
    for data_type in {*range(1, 17)} - {BOOLEAN, F4_E3M0}:  # which stock refuses
        assert assert_agree(libraries, Library.desc, [3, 6], "ab", data_type)


@pytest.mark.parametrize("layout", ["abc", "cba", "aBc16b", [RUNTIME, 4, 1]])
@pytest.mark.parametrize("shape", [[RUNTIME, 3, 4], [2, RUNTIME, 4], [2, 3, RUNTIME]])
def test_run_time_values(libraries, shape, layout):
    assert assert_agree(libraries, Library.desc, shape, layout)


@pytest.mark.parametrize("data_type", [F32, S4])
def test_strides(libraries, data_type):
    rng = random.Random(2)
    accepted = 0
    for _ in range(CASES):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(1, 3))]
        strides = [rng.choice([-1, 0, 1, 1, 2, 3, 4, 6, 12, 16]) for _ in shape]
        if any(strides[i] for i, size in enumerate(shape) if size > 1):  # else stock says 0 bytes
            accepted += assert_agree(libraries, Library.desc, shape, strides, data_type)
    assert CASES / 4 < accepted < CASES * 3 / 4


def view(library, shape, tag, part, origin):
    parent = library.desc(shape, tag)
    return library.make("memory_desc_create_submemory", parent, dims(part), dims(origin))


def permute(library, shape, tag, to):
    return library.make("memory_desc_permute_axes", library.desc(shape, tag), (c_int * 12)(*to))


def reshape(library, shape, tag, sizes):
    return library.make("memory_desc_reshape", library.desc(shape, tag), len(sizes), dims(sizes))


def test_views(libraries):
    def forget_bytes(facts):  # Stock says 0 for a view that is smaller than a block.
        if facts["blocks"]:
            del facts["bytes"]

    accepted = 0
    for rng, shape, tag in random_tensors(3):
        origin = [rng.choice([0, 0, rng.randrange(size), size // 17 * 16]) for size in shape]
        room = [size - start for size, start in zip(shape, origin, strict=True)]
        part = [rng.choice([most, most, rng.randint(1, most + 1)]) for most in room]
        accepted += assert_agree(libraries, view, shape, tag, part, origin, forget=forget_bytes)
    assert accepted > CASES / 4


def test_permutations(libraries):
    for rng, shape, tag in random_tensors(4):
        to = rng.sample(range(len(shape)), len(shape))
        assert assert_agree(libraries, permute, shape, tag, to)


def test_reshapes(libraries):
    def forget_strides_of_unit_axes(facts):
        sized = zip(facts["strides"], facts["padded"], strict=True)
        facts["strides"] = [stride for stride, size in sized if size > 1]

    accepted = 0
    for rng, shape, tag in random_tensors(5):
        sizes = list(shape)
        for _ in range(rng.randint(1, 2)):
            i = rng.randrange(len(sizes))
            size, following = sizes[i], sizes[i + 1 : i + 2] or [1]
            sizes[i : i + 2] = rng.choice(
                [[size * following[0]], [1, size, *following], [2, size // 2, *following]]
            )
        # Stock sometimes joins a blocked axis to another, and so moves elements.
        ours = outcome(libraries[0], reshape, (shape, tag, sizes))
        if tag.isalpha() or isinstance(ours, dict):
            accepted += assert_agree(
                libraries, reshape, shape, tag, sizes, forget=forget_strides_of_unit_axes
            )
    assert accepted > CASES / 4


@pytest.mark.parametrize("stem", re.findall(r"dnnl_(\w+)2str", DEBUG_HEADER))
def test_names(libraries, stem):
    ours, stock = (getattr(library.c, f"dnnl_{stem}2str") for library in libraries)
    ours.restype = stock.restype = c_char_p
    # Stock has no names for a few public values, and has some for private ones.
    unlike = {"dt": [F4_E3M0], "fmt_kind": [3, 5, *range(256, 260)], "alg_kind": range(4096, 4100)}
    for value in range(0x30010 if stem in ("alg_kind", "cpu_isa") else 1100):
        if value not in unlike.get(stem, []):
            assert ours(value) == stock(value), value
