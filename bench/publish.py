"""Writes runs saved by run.py into the performance page, and draws their charts beside it.

A run replaces what stands between `<!-- SUITE -->` and `<!-- /SUITE -->`.
"""

import argparse
import json
import sys
from pathlib import Path

from harness import chart, report
from harness.results import Run, faults

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
GPU_PAGE = PAGE.with_name("gpu-performance.md")


def publish(run: Run, page: Path) -> None:
    suite = run["suite"]
    if wrong := faults(run):
        raise ValueError(f"the run has faults: {'; '.join(wrong)}")
    if not chart.series(run):
        raise ValueError("the run does not time isobit beside a peer, above the small size")
    before, opening, rest = page.read_text().partition(f"<!-- {suite} -->")
    _, closing, after = rest.partition(f"<!-- /{suite} -->")
    if not closing:
        raise ValueError(f"{page} lacks <!-- {suite} --> or <!-- /{suite} -->")
    picture = page.with_name(f"{page.stem}-{suite}.svg")
    chart.draw(run, picture)
    figures = f"![Each peer's time over isobit's]({picture.name})\n\n{report.markdown(run)}"
    page.write_text(f"{before}{opening}\n\n{figures}\n\n{closing}{after}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN.json")
    parser.add_argument("--page", type=Path, help="default: docs/performance.md, or gpu-performance.md beside it")
    options = parser.parse_args()
    for path in options.runs:
        try:
            run = json.loads(path.read_text())
            publish(run, options.page or (GPU_PAGE if run["suite"] == "gpu" else PAGE))
        except (OSError, ValueError) as error:
            sys.exit(f"{path}: {error}")


if __name__ == "__main__":
    main()
