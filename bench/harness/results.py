"""The record of one run, as it is written to JSON. Times are in seconds."""

from typing import NotRequired, TypeAlias, TypedDict

from harness.verdict import RIGHT


class Result(TypedDict, total=False):
    """One peer on one program at one size. Only a right result has a time."""

    skipped: str
    error: str
    verdict: str
    rounds: list[float]
    seconds: float


class ColdStart(TypedDict, total=False):
    error: str
    empty: float
    cached: float


Row: TypeAlias = dict[str, Result]  # by peer


class Run(TypedDict):
    suite: str
    processor: str
    threads: int
    versions: dict[str, str]  # of the peers that ran
    missing: dict[str, str]  # why the others did not
    workloads: dict[str, dict[str, Row]]  # by program, then by size
    cold: dict[str, dict[str, ColdStart]]  # by program, then by what was started
    first: NotRequired[dict[str, dict[str, Result]]]  # isobit's first result with an empty cache, by program and size
    machine: dict[str, float]  # the rates behind the floor


def fault(result: Result) -> str | None:
    verdict = result.get("verdict")
    return result.get("error") or (None if verdict in RIGHT else verdict)


def faults(run: Run) -> list[str]:
    """A line for each wrong result and each error."""
    found = [
        f"{peer}, {name}, {size} size: {fault(result)}"
        for name, rows in run["workloads"].items()
        for size, row in rows.items()
        for peer, result in row.items()
        if fault(result)
    ]
    found += [
        f"{name}, {size} size, first result: {fault(result)}"
        for name, sizes in run.get("first", {}).items()
        for size, result in sizes.items()
        if fault(result)
    ]
    return found + [
        f"{started}, {name}, cold start: {start['error']}"
        for name, starts in run["cold"].items()
        for started, start in starts.items()
        if "error" in start
    ]


def rows_at(run: Run, size: str) -> dict[str, Row]:
    return {name: rows[size] for name, rows in run["workloads"].items() if size in rows}
