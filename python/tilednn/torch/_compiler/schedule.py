"""Decides what is computed once, what the library runs, and in what order."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from enum import IntEnum

from torch import Tag

from tilednn.torch._compiler.ops import Operand
from tilednn.torch._compiler.partition import Partition
from tilednn.torch._compiler.rules import translate
from tilednn.torch._compiler.values import Call, Graph, Value, values_in


class _Side(IntEnum):
    """Stages go round these. Fixed shapes keep apart, so that new sizes never repack for them."""

    PYTORCH = 0
    FIXED_SHAPES = 1
    VARYING_SHAPES = 2


def _next(side: _Side, stage: int) -> int:
    return stage + (side - stage) % len(_Side)


@dataclass
class Schedule:
    folded: list[Call]  # They read only weights, and run when those change.
    steps: list[Call | Partition]
    constants: set[Value]


def _last_reads(graph: Graph) -> dict[Value, int]:
    reads = {x: index for index, call in enumerate(graph.calls) for x in call.reads}
    return reads | dict.fromkeys(values_in(graph.outputs), len(graph.calls))


def _drop_unseen_writes(graph: Graph) -> None:
    """An in-place call makes a new tensor instead, where nothing looks at the old one again."""
    last_read = _last_reads(graph)
    alive_until: dict[Value, int] = defaultdict(int)  # For a root, over all its views so far.
    for index, call in enumerate(graph.calls):
        target = call.writes[0] if len(call.writes) == 1 else None
        is_own = target and target.maker and not target.base and alive_until[target] <= index
        if is_own and type(call.results) is Value and translate(call, call.results) is not None:
            call.writes, call.copies_first, call.results.base = [], True, None
        for value in call.writes:
            value.root.is_changed = True
        for value in call.made:
            alive_until[value.root] = max(alive_until[value.root], last_read.get(value, 0))


def _spread_writes(graph: Graph, weights: Container[int]) -> None:
    """A write to one input may change another. Only weights are sure to share as in the trace."""
    written = {x.memory for x in values_in(graph.inputs) if x.is_changed}
    for index, value in enumerate(graph.inputs):
        if written and type(value) is Value:
            value.is_changed = value.memory in written or index not in weights


def _has_effects(call: Call) -> bool:
    return bool(call.writes) or not call.made or call.operator.namespace != "aten"


def _is_random(call: Call) -> bool:
    return Tag.nondeterministic_seeded in call.operator.tags


class _Scheduler:
    def __init__(self, graph: Graph, weights: Container[int]) -> None:
        self.graph = graph
        self.constants = {
            value
            for index, value in enumerate(graph.inputs)
            if index in weights and type(value) is Value and value.is_plain and not value.is_written
        }
        self.folded: list[Call] = []
        self.spelling: dict[Value, Operand] = {}  # Of all that the library can compute.
        self.stages: dict[int, list[Call]] = defaultdict(list)
        # A view that has a spelling is in no stage. Whichever side reads it makes it from its base,
        # so it costs no copy, and aliases what it does in eager PyTorch.
        self.views: set[Value] = set()
        self._read = _last_reads(graph).keys()
        self._returned = {value.root for value in values_in(graph.outputs)}

    def _folds(self, call: Call) -> bool:
        if _has_effects(call) or _is_random(call) or not self.constants.issuperset(call.reads):
            return False
        return not call.symbols and not any(
            x.is_written or x.root in self._returned for x in call.made
        )

    def _spell(self, call: Call) -> bool:
        made = call.made if call.is_view else call.made[:1]
        if call.writes or not made or any(x in self._read for x in call.made[len(made) :]):
            return False
        spelling = {x: spelt for x in made if (spelt := translate(call, x)) is not None}
        if len(spelling) == len(made):
            self.spelling |= spelling
        return len(spelling) == len(made)

    def place(self) -> None:
        """Each call goes in the first stage of its side that it can.

        None passes a call that has effects, and random numbers are drawn in their order.
        """
        stage_of: dict[Value, int] = defaultdict(int)
        last_effect = last_draw = latest = 0
        for call in self.graph.calls:
            if self._folds(call):
                self.folded.append(call)
                self.constants.update(call.made)
                # Keeping a view of a weight would keep the weight alive.
                if not call.is_view or call.made[0].root.maker:
                    continue
            stage = max((stage_of[x] for x in call.reads), default=0)
            if not self._spell(call):
                stage = latest if _has_effects(call) else max(stage, last_effect)
                stage = _next(_Side.PYTORCH, max(stage, last_draw if _is_random(call) else 0))
                last_effect = stage if _has_effects(call) else last_effect
                last_draw = stage if _is_random(call) else last_draw
            elif call.is_view:
                self.views.update(call.made)
            else:
                side = _Side.VARYING_SHAPES if call.symbols else _Side.FIXED_SHAPES
                stage = _next(side, max(stage, last_effect))
            if self.views.isdisjoint(call.made):
                self.stages[stage].append(call)
            latest = max(latest, stage)
            stage_of.update(dict.fromkeys(call.made, stage))

    def _making_views(self, values: list[Value]) -> list[Call]:
        """The calls with which PyTorch makes the views among `values`."""
        calls: list[Call] = []
        for value in values:
            if value in self.views and value.maker:
                calls += [*self._making_views(value.maker.reads), value.maker]
        return calls

    def steps(self) -> list[Call | Partition]:
        """From the last stage back, since a partition gives out only what later steps read."""
        outputs = values_in(self.graph.outputs)
        backwards: list[Call | Partition] = [*reversed(self._making_views(outputs))]
        needed = {*outputs, *(x for call in backwards for x in call.reads)}
        order = {call: index for index, call in enumerate(self.graph.calls)}
        for stage, calls in sorted(self.stages.items(), reverse=True):
            steps: list[Call | Partition] = []
            with_views = [
                each for call in calls for each in (*self._making_views(call.reads), call)
            ]
            if stage % len(_Side) == _Side.PYTORCH:
                steps += with_views
            elif results := [call.made[0] for call in calls if call.made[0] in needed]:
                members = sorted(set(with_views), key=order.__getitem__)
                steps.append(Partition(members, results, self.spelling, self.constants))
            needed.update(x for step in steps for x in step.reads)
            backwards += reversed(steps)
        return list(dict.fromkeys(reversed(backwards)))


def schedule(graph: Graph, weights: Container[int]) -> Schedule:
    """`weights` are the indices of the inputs that seldom change."""
    _drop_unseen_writes(graph)
    _spread_writes(graph, weights)
    scheduler = _Scheduler(graph, weights)
    scheduler.place()
    return Schedule(scheduler.folded, scheduler.steps(), scheduler.constants)
