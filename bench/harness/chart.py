"""Draws a run: a line for each program, with a mark at each peer's time as a multiple of isobit's."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from harness import score
from harness.results import Run, rows_at
from harness.suite import SMALL, load_suite

MARKERS = "osD^vPX*"
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "isobit", "font.size": 9}  # the same run gives the same file


def series(run: Run) -> dict[str, dict[str, float]]:
    """The ratios by label, then by program. The small size is left out."""
    sizes = {size: title for size, title in load_suite(run["suite"]).sizes.items() if size != SMALL}
    found: dict[str, dict[str, float]] = {}
    for size, title in sizes.items():
        for peer in run["versions"]:
            ratios = {name: ratio for name, row in rows_at(run, size).items() if (ratio := score.ratio(row, peer))}
            if ratios:
                found[peer if len(sizes) == 1 else f"{peer} at {title}"] = ratios
    return found


def draw(run: Run, path: Path) -> None:
    names = [name for name in run["workloads"] if load_suite(run["suite"]).programs[name].has_peers]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, 1.2 + 0.27 * len(names)), layout="constrained")
        axes = figure.subplots()
        axes.axvline(1, color="black", label="isobit")
        for marker, (label, ratios) in zip(MARKERS, series(run).items(), strict=False):
            axes.scatter(list(ratios.values()), list(map(names.index, ratios)), marker=marker, label=label, alpha=0.85)
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_xlabel("the peer's time over isobit's; to the right of the line, isobit is faster")
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.grid(color="0.9")
        axes.set_axisbelow(True)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(MARKERS) + 1, frameon=False, columnspacing=1)
        figure.savefig(path, metadata={"Date": None})
