"""How much work tileDNN has served, and how much it has left to PyTorch."""

from dataclasses import dataclass, replace


@dataclass(slots=True)
class Counters:
    """Calls that completed while tileDNN was enabled, and their multiply-adds."""

    served_calls: int = 0
    served_multiply_adds: int = 0
    declined_calls: int = 0
    declined_multiply_adds: int = 0

    @property
    def served_fraction(self) -> float:
        """The share of the multiply-adds that tileDNN served; 0 if there were none."""
        total = self.served_multiply_adds + self.declined_multiply_adds
        return self.served_multiply_adds / total if total else 0.0


_totals = Counters()


def counters() -> Counters:
    """A snapshot of the totals, over all threads, since the last `reset_counters`."""
    return replace(_totals)


def reset_counters() -> None:
    """Start counting from zero."""
    global _totals
    _totals = Counters()


def count_served(multiply_adds: int) -> None:
    _totals.served_calls += 1
    _totals.served_multiply_adds += multiply_adds


def count_declined(multiply_adds: int) -> None:
    _totals.declined_calls += 1
    _totals.declined_multiply_adds += multiply_adds
