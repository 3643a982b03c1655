"""Times the creation of primitives."""

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack

from .builder import Builder
from .library import Creation, Library, Value, loops
from .lines import convolution, matmul
from .log import Entry, read_log
from .measure import Result, Side
from .problem import GEMM, NotReplayed


def _create_each(results: Sequence[Result], library: Library, peer: Library) -> None:
    """In one native loop, so that no side is timed on caches that Python has just filled."""
    with ExitStack() as owner:
        builder = Builder(owner, library, peer)
        ready: list[tuple[Result, str, list[Value]]] = []
        creations = (Creation * len(results))()
        for result in results:
            if (problem := result.entry.problem) and not result.reason:
                creation = creations[len(ready)]
                try:
                    if problem.create.function == GEMM:
                        raise NotReplayed("a GEMM call creates nothing")
                    handle = ctypes.addressof(creation) + Creation.descriptor.offset
                    arguments = [handle, *builder.creation_arguments(problem)]
                    creation.describe = library.bind(owner, problem.create.function, arguments)
                    ready.append((result, problem.create.function, arguments))
                except NotReplayed as reason:
                    result.reason = str(reason)
        loops().create_each(
            creations, ctypes.c_int64(len(ready)), library.function("primitive_create")
        )
        for (result, function, arguments), creation in zip(ready, creations, strict=False):
            try:
                if creation.descriptor:
                    owner.callback(library.call, "primitive_desc_destroy", creation.descriptor)
                else:
                    library.call(function, *arguments)  # Again, for its reason.
                if not creation.primitive:
                    raise NotReplayed(f"{library.name} cannot create its primitive")
                owner.callback(library.call, "primitive_destroy", creation.primitive)
                result.seconds.append(creation.seconds)
                result.implementations.append(builder.implementation_of(creation.descriptor))
            except NotReplayed as reason:
                result.reason = str(reason)


def time_creation(entries: Sequence[Entry], sides: Sequence[Side]) -> list[Result]:
    """A problem is new only once, so it is timed once. Two others take the one-time costs."""
    lines = convolution(3, 5, 7, (11, 13), 3), matmul((3, 37), (37, 41))
    warm_up = read_log(map(str.encode, lines))
    results = [Result(entry, reason=entry.reason) for entry in entries]
    for side in sides:
        _create_each([*map(Result, warm_up), *results], side.library, sides[-1].library)
    return results
