"""Checks and times isobit beside its peers, and prints the times, the ratios and the targets.

The exit status is 1 if a result is wrong or isobit could not run. A missed target is only marked.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import cold, report, rounds, warm
from harness.host import Host, Setting
from harness.results import ColdStart, Row, Run, faults
from harness.suite import FLOOR, SMALL, SUBJECT, SUITES, Suite, load_suite


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    suites = parser.add_subparsers(dest="suite", required=True)
    for name in SUITES:
        suite, options = load_suite(name), suites.add_parser(name, help=f"the programs in bench/{name}")
        for option, choices in (("--only", suite.programs), ("--peers", suite.peers), ("--sizes", suite.sizes)):
            names = list(choices)
            options.add_argument(option, nargs="+", default=names, choices=names, metavar="NAME", help=" ".join(names))
        options.add_argument("--rounds", type=int, default=7, help="0 only checks the outputs (default: 7)")
        options.add_argument("--threads", type=int, default=2, help="for every peer (default: 2)")
        options.add_argument("--command", type=Path, help="time the cold starts of this isobit executable")
        options.add_argument("--cold-peers", action="store_true", help="time the cold starts of the peers")
        options.add_argument("--cache", type=Path, help="keep compiled code and expected outputs in this folder")
        options.add_argument("--json", type=Path, help="write every result to this file")
    parsed = parser.parse_args()
    if parsed.rounds < 0 or parsed.threads < 1:
        parser.error("--rounds must be 0 or more, and --threads 1 or more")
    if parsed.command and not parsed.command.is_file():
        parser.error(f"--command: there is no {parsed.command}")
    if parsed.json and not parsed.json.parent.is_dir():
        parser.error(f"--json: there is no folder {parsed.json.parent}")
    return parsed


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def cold_starts(
    suite: Suite, name: str, row: Row, setting: Setting, options: argparse.Namespace
) -> dict[str, ColdStart]:
    """Of the peers that have a time in the row."""
    timed = [peer for peer, result in row.items() if "seconds" in result and peer != FLOOR]
    starts = {}
    scene = suite.folder / f"{name}.esn"
    if options.command and SUBJECT in timed and scene.exists():
        inputs = suite.inputs(name, SMALL)
        command = options.command.resolve()
        starts[cold.COMMAND] = cold.command_start(command, scene, inputs, setting.threads, options.rounds)
    if options.cold_peers:
        starts |= {peer: cold.peer_start(peer, name, setting) for peer in timed}
    return starts


def save(run: Run, options: argparse.Namespace) -> None:
    if options.json:
        options.json.write_text(json.dumps(run, indent=1) + "\n")


def measure(hosts: list[Host], setting: Setting, options: argparse.Namespace) -> Run:
    suite, present = load_suite(setting.suite), [host for host in hosts if not host.missing]
    run = Run(
        suite=setting.suite,
        processor=suite.processor(),
        threads=setting.threads,
        versions={host.peer: host.version for host in present},
        missing={host.peer: host.missing for host in hosts if host.missing},
        workloads={},
        cold={},
        machine={},
    )
    for number, name in enumerate(options.only, 1):
        progress(f"[{number}/{len(options.only)}] {name}")
        if sizes := suite.sizes_of(name, options.sizes):
            rows = {size: rounds.compare(present, name, size, options.rounds, bool(suite.warming)) for size in sizes}
            run["workloads"][name] = rows
            run["cold"][name] = cold_starts(suite, name, rows[sizes[0]], setting, options)
            save(run, options)  # an interrupted run keeps its rows
    for host in present:
        if host.peer == FLOOR and options.rounds:
            run["machine"] = host.ask("rates").get("rates", {})
    return run


def run_peers(setting: Setting, options: argparse.Namespace) -> Run:
    suite, peers = load_suite(options.suite), list(dict.fromkeys(options.peers))
    rows = [(name, size) for name in options.only for size in suite.sizes_of(name, options.sizes)]
    with contextlib.ExitStack() as cleanup:
        with ThreadPoolExecutor(len(peers) if suite.warming else 1) as pool:
            starting = pool.map(lambda peer: cleanup.enter_context(contextlib.closing(Host(peer, setting))), peers)
            warm.fill_caches(setting, peers, rows)
            hosts = list(starting)
        for host in hosts:
            if host.missing:
                progress(f"{host.peer} is skipped: {host.missing}")
        run = measure(hosts, setting, options)
    names = [name for name in options.only if suite.programs[name].has_peers]
    if suite.first_result and names and options.rounds and SUBJECT in run["versions"]:
        run["first"] = cold.first_results(names, options.sizes, setting)  # once the peers have freed their memory
    return run


def main() -> int:
    options = parse_options()
    if options.rounds and (load := os.getloadavg()[0]) > 1:
        progress(
            f"The load average is {load:.1f}. Other work stalls OpenMP's spinning threads, and inflates the ratios."
        )
    with contextlib.ExitStack() as cleanup:
        cache = options.cache or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        cache.mkdir(parents=True, exist_ok=True)
        run = run_peers(Setting(options.suite, options.threads, cache.resolve()), options)
    print(f"\n{report.markdown(run)}")
    save(run, options)
    return 1 if faults(run) or SUBJECT in run["missing"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
