"""The fields of one log line, and the grammar of its sizes and memory descriptors."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from .constants import ALGORITHMS, MAX_RANK, PROPAGATIONS, TYPES
from .problem import Algorithm, Dims, NotReplayed, Operand, T, look_up, row_major

# In earlier formats an underscore follows the name, and the earliest have no strides.
DESCRIPTOR = re.compile(
    r"(?P<name>[a-z_]+?)[:_](?P<type>undef|boolean|[a-z]+\d\w*):(?P<flags>[apo0]*):(?P<format>\w+)"
    r":(?P<tag>[\w*]*)(?::(?P<strides>[\dx]*))??(?::f(?P<extra>\d+)\S*?)?:*(?:_mask(?P<mask>\d+))?"
)


def read_dims(text: str) -> Dims:
    if "*" in text:
        raise NotReplayed("its sizes are set at run time, and this line does not give them")
    if not re.fullmatch(rf"\d{{1,18}}(x\d{{1,18}}){{0,{MAX_RANK - 1}}}", text):
        raise NotReplayed(f"cannot read the sizes '{text}'")
    return tuple(map(int, text.split("x")))


def read_number(convert: Callable[[str], T], text: str, what: str) -> T:
    try:
        return convert(text)
    except ValueError:
        raise NotReplayed(f"cannot read {what} '{text}'") from None


def read_algorithm(name: str) -> Algorithm:
    look_up(ALGORITHMS, name, "algorithm")
    return Algorithm(name)


def check_tag(tag: str, dims: Dims) -> str:
    outer = re.fullmatch(r"([a-lA-L]+)(\d+[a-l])*", tag)
    if tag != "any" and (not outer or "".join(sorted(outer[1].lower())) != row_major(len(dims))):
        raise NotReplayed(f"the layout '{tag}' does not fit {len(dims)} dimensions")
    return tag


@dataclass(frozen=True)
class Record:
    engine: str
    kind: str
    propagation: str
    descriptors: str
    attributes: str
    auxiliary: str
    shape: str

    def __str__(self) -> str:
        return ",".join(
            (
                self.kind,
                self.propagation,
                self.descriptors,
                self.attributes,
                self.auxiliary,
                self.shape,
            )
        )

    @property
    def is_backward(self) -> bool:
        return self.propagation.startswith("backward")

    @property
    def propagation_kind(self) -> int:
        return look_up(PROPAGATIONS, self.propagation, "propagation kind")

    @property
    def forward(self) -> int:
        """The propagation kind of this pass, or of the one that it follows."""
        kind = self.propagation_kind
        return PROPAGATIONS["forward_training"] if self.is_backward else kind

    @property
    def algorithm(self) -> Algorithm:
        return read_algorithm(self.option("alg"))

    def option(self, name: str, default: str | None = None) -> str:
        """A `name:value` of the auxiliary field or of the attributes."""
        found = re.search(rf"(?:^| ){name}:(\S+)", f"{self.auxiliary} {self.attributes}")
        value = found[1] if found else default
        if value is None:
            raise NotReplayed(f"'{name}:' is missing")
        return value

    def number(self, convert: Callable[[str], T], name: str) -> T:
        return read_number(convert, self.option(name), name)

    def shapes(self, count: int) -> list[Dims]:
        """The first `count` shapes of a field such as `2x3:3x4`."""
        texts = self.shape.split(":")
        if len(texts) < count:
            raise NotReplayed(f"expected {count} shapes in '{self.shape}'")
        shapes = [read_dims(text) for text in texts[:count]]
        if len({len(dims) for dims in shapes}) > 1:
            raise NotReplayed(f"the shapes '{self.shape}' differ in rank")
        return shapes

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Of a field such as `mb1_ic3oc8`."""
        if not re.fullmatch(r"(_?[a-z]+-?\d{1,18})+(beta.*)?", self.shape):
            raise NotReplayed(f"cannot read the sizes '{self.shape}'")
        pairs = re.findall(r"([a-z]+)(-?\d+)", self.shape.partition("beta")[0])
        return {name: int(size) for name, size in pairs}

    def size(self, name: str, least: int = 0) -> int:
        if name not in self.sizes:
            raise NotReplayed(f"'{name}' is missing from '{self.shape}'")
        if self.sizes[name] < least:
            raise NotReplayed(f"'{name}' is below {least} in '{self.shape}'")
        return self.sizes[name]

    def spatial(self, prefix: str, least: int = 0) -> Dims:
        axes = dropwhile(lambda axis: "i" + axis not in self.sizes, "dhw")
        return tuple(self.size(prefix + axis, least) for axis in axes)

    def image(self, prefix: str) -> Dims:
        return self.size("mb"), self.size("ic"), *self.spatial(prefix)

    def described(self, name: str) -> list[re.Match[str]]:
        """The descriptors with this name, in order."""
        found = []
        for text in self.descriptors.split():
            if not (descriptor := DESCRIPTOR.fullmatch(text)):
                raise NotReplayed(f"cannot read the memory descriptor '{text}'")
            if descriptor["name"] == name and descriptor["type"] != "undef":
                found.append(descriptor)
        return found

    def operand(
        self, name: str, argument: int, dims: Dims, index: int = 0, *, as_chosen: bool = False
    ) -> Operand:
        """`as_chosen` keeps the layout that the log's library chose for `any`."""
        if index >= len(self.described(name)):
            raise NotReplayed(f"the memory descriptor '{name}' is missing")
        descriptor = self.described(name)[index]
        look_up(TYPES, descriptor["type"], "data type")
        if ("a" in descriptor["flags"] and not as_chosen) or descriptor["format"] == "any":
            return Operand(argument, dims, descriptor["type"])
        if descriptor["format"] != "blocked" or (descriptor["extra"] or "").strip("0"):
            raise NotReplayed(
                f"'{name}' has a layout that is private to the library that wrote the log"
            )
        strides = read_dims(descriptor["strides"]) if descriptor["strides"] else ()
        if strides and (len(strides) != len(dims) or not descriptor["tag"].isalpha()):
            raise NotReplayed(
                f"the strides of '{descriptor[0]}' do not fit a plain {len(dims)}-D layout"
            )
        return Operand(
            argument, dims, descriptor["type"], check_tag(descriptor["tag"], dims), strides
        )
