"""Enables tileDNN once a script imports PyTorch: it may first set up the environment."""

import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# How `python -m tilednn` passes its options on.
ALGORITHM = "_TILEDNN_LAUNCH_ALGORITHM"
REPORT = "_TILEDNN_LAUNCH_REPORT"


class _EnableAfterImport:
    """A finder that leaves the finding to the others."""

    def __init__(self, direct: bool) -> None:
        self._direct = direct
        self._is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # `tilednn.torch` imports `torch`, so only the outer of the two can enable it.
        if name not in ("torch", "tilednn.torch") or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_enable(module: ModuleType) -> None:
            if self not in sys.meta_path:
                return execute(module)
            sys.meta_path.remove(self)
            execute(module)
            ours = importlib.import_module("tilednn.torch")
            ours.enable(convolution="direct" if self._direct else "auto")
            return None

        spec.loader.exec_module = execute_and_enable  # type: ignore[method-assign]
        return spec


def start() -> None:
    sys.meta_path.insert(0, _EnableAfterImport(os.environ.get(ALGORITHM) == "direct"))
    if os.environ.pop(REPORT, None):  # Children make no report of their own.
        from tilednn import _report, _report_table

        _report.start(_report_table.show)
