"""Writes a run as Markdown that is also readable in a terminal."""

from collections.abc import Iterable, Sequence

from harness import cold, score
from harness.results import ColdStart, Result, Row, Run, fault, faults, rows_at
from harness.suite import FLOOR, SMALL, SUBJECT, Suite, load_suite


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is set left, the others right. With no rows there is no table."""
    if not rows:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        rest = map(str.rjust, cells[1:], widths[1:])
        return "| " + " | ".join([cells[0].ljust(widths[0]), *rest]) + " |"

    return "\n".join([title, "", *map(line, [header, rule, *rows])])


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def time_cell(result: Result, scale: float) -> str:
    if fault(result):
        return "FAILED"
    if "skipped" in result:
        return ""
    text = figure(result["seconds"] * scale) if "seconds" in result else "ok"
    return text + "=" * (result.get("verdict") == "exact")


def score_cells(ratio: float | None, target: float | None) -> list[str]:
    missed = ratio and target and ratio < target
    return [f"{ratio:.2f}x" if ratio else "", "missed " * bool(missed) + f"{target:g}x" if target else ""]


def times_table(run: Run, suite: Suite, size: str) -> str:
    unit, scale = ("Microseconds", 1e6) if size == SMALL else ("Milliseconds", 1e3)
    rows = {name: row for name, row in rows_at(run, size).items() if suite.programs[name].has_peers}
    peers = [peer for peer in run["versions"] if any("skipped" not in row[peer] for row in rows.values())]
    header = ["", *peers, "ratio", "target"]

    def line(name: str, row: Row) -> list[str]:
        times = [time_cell(row[peer], scale) for peer in peers]
        return [name, *times, *score_cells(score.ratio(row), suite.target(name, size))]

    lines = [line(name, row) for name, row in rows.items()]
    kept = len(header) - (size == SMALL)
    return table(f"{unit} a frame at {suite.sizes[size]}:", header[:kept], [cells[:kept] for cells in lines])


def floors_table(run: Run, suite: Suite, size: str) -> str:
    lines = []
    for name, row in rows_at(run, size).items():
        if not suite.programs[name].has_peers:
            times = [time_cell(row.get(peer, {"skipped": ""}), 1e3) for peer in (SUBJECT, FLOOR)]
            lines.append([name, *times, *score_cells(score.share_of_floor(row), suite.target(name, size))])
    title = f"Milliseconds a frame at {suite.sizes[size]}, for the programs that have only a floor:"
    return table(title, ["", SUBJECT, FLOOR, "ratio", "target"], lines)


def goals_table(run: Run, suite: Suite) -> str:
    lines = []
    for goal in suite.goals:
        if mean := score.mean_ratio(run, goal):
            ratio, count = mean
            against = f"{goal.peer or 'the fastest peer of each row'} at {suite.sizes[goal.size]}"
            lines.append([against, str(count), *score_cells(ratio, goal.ratio)])
    return table("Geometric means:", ["against", "rows", "ratio", "target"], lines)


def cold_cell(start: ColdStart | None) -> str:
    if start is None:
        return ""
    return "FAILED" if "error" in start else f"{figure(start['empty'] * 1e3)} / {figure(start['cached'] * 1e3)}"


def cold_target_cell(name: str, start: ColdStart) -> str:
    if "empty" not in start:
        return ""
    empty, cached = cold.TARGETS.get(name, cold.OTHER_TARGET)
    return "missed " * (start["empty"] > empty or start["cached"] > cached) + f"{empty * 1e3:g} / {cached * 1e3:g}"


def cold_table(run: Run) -> str:
    peers = [peer for peer in run["versions"] if any(peer in starts for starts in run["cold"].values())]

    def line(name: str, starts: dict[str, ColdStart]) -> list[str]:
        times = [cold_cell(starts.get(started)) for started in (*peers, cold.COMMAND)]
        return [name, *times, cold_target_cell(name, starts.get(cold.COMMAND, {}))]

    title = "Milliseconds from the start of a process to its first small frame, with an empty / a full cache:"
    lines = [line(name, starts) for name, starts in run["cold"].items() if starts]
    return table(title, ["", *peers, cold.COMMAND, "its target"], lines)


def first_table(run: Run, suite: Suite) -> str:
    target, rows = suite.first_result or 0, run.get("first", {})
    sizes = list(next(iter(rows.values()), []))

    def cell(result: Result) -> str:
        return "missed " * (result.get("seconds", 0) > target) + time_cell(result, 1e3)

    title = "Milliseconds to isobit's first result with an empty cache, once the device has started:"
    lines = [[name, *map(cell, results.values()), f"{target * 1e3:g}"] for name, results in rows.items()]
    return table(title, ["", *(suite.sizes[size] for size in sizes), "target"], lines)


def omissions(run: Run) -> list[str]:
    lines = [f"{peer} did not run: {reason}" for peer, reason in run["missing"].items()]
    for name, rows in run["workloads"].items():
        row = next(iter(rows.values()))
        lines += [f"{peer} has no {name}: {result['skipped']}" for peer, result in row.items() if result.get("skipped")]
    return lines


def markdown(run: Run) -> str:
    suite = load_suite(run["suite"])
    versions = ", ".join(dict.fromkeys(filter(None, run["versions"].values())))
    rates = [[name, figure(value)] for name, value in run["machine"].items()]
    parts = [
        f"{run['processor']}; threads: {run['threads']}; {versions}.",
        "The ratio is the fastest peer's time over isobit's. `=` marks an output with the very bits of the reference.",
        *(times_table(run, suite, size) for size in suite.sizes),
        goals_table(run, suite),
        *(floors_table(run, suite, size) for size in suite.sizes),
        cold_table(run),
        first_table(run, suite),
        table("The rates behind the floor:", ["", "measured"], rates),
        bullets([*omissions(run), *faults(run)]),
    ]
    return "\n\n".join(filter(None, parts))
