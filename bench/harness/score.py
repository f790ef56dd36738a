"""Ratios of a peer's time to isobit's in the same run. Above 1, isobit is the faster."""

from statistics import geometric_mean

from harness.results import Row, Run, rows_at
from harness.suite import FLOOR, SUBJECT, Goal


def ratios(row: Row) -> dict[str, float]:
    times = {peer: result["seconds"] for peer, result in row.items() if "seconds" in result and peer != FLOOR}
    ours = times.pop(SUBJECT, None)
    return {peer: seconds / ours for peer, seconds in times.items()} if ours else {}


def ratio(row: Row, peer: str | None = None) -> float | None:
    """Against the given peer, or else the row's fastest."""
    found = ratios(row)
    return (
        found.get(peer) if peer else min((found[name] for name in found if not name.startswith(SUBJECT)), default=None)
    )


def share_of_floor(row: Row) -> float | None:
    floor, ours = (row.get(peer, {}).get("seconds") for peer in (FLOOR, SUBJECT))
    return floor / ours if floor and ours else None


def mean_ratio(run: Run, goal: Goal) -> tuple[float, int] | None:
    """The geometric mean that a goal is about, and the number of rows in it."""
    rows = [row for name, row in rows_at(run, goal.size).items() if name not in goal.without]
    found = [value for row in rows if (value := ratio(row, goal.peer))]
    return (geometric_mean(found), len(found)) if found else None
