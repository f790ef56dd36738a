"""Makes one row of the table. Peers that are right take turns for several rounds; a figure is the rounds' median."""

import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.host import Host
from harness.results import Result, Row, fault
from harness.suite import FLOOR, SMALL

ROUND_SECONDS, SMALL_ROUND_SECONDS = 0.1, 0.03
# A peer stops early once it has had this many rounds and its frames add up to this long.
ENOUGH_ROUNDS, ENOUGH_SECONDS = 3, 3.0


def checked(host: Host, name: str, size: str) -> Result:
    host.revive()
    result: Result = host.ask("prepare", name, size)
    if not result and host.peer != FLOOR:
        result = host.ask("check", name, size)
    return result


def wants_a_round(result: Result) -> bool:
    if "skipped" in result or fault(result):
        return False
    times = result.get("rounds", [])
    return len(times) < ENOUGH_ROUNDS or sum(times) < ENOUGH_SECONDS


def after_a_round(result: Result, host: Host, size: str) -> Result:
    answer: Result = host.ask("measure", SMALL_ROUND_SECONDS if size == SMALL else ROUND_SECONDS)
    if "error" in answer:
        return answer
    times = [*result.get("rounds", []), answer["seconds"]]
    return result | {"rounds": times, "seconds": statistics.median(times)}


def compare(hosts: Sequence[Host], name: str, size: str, rounds: int, at_once: bool) -> Row:
    """`at_once` lets the peers set up and be checked together. The floor times its loops, so it waits."""
    with ThreadPoolExecutor(max(len(hosts), 1) if at_once else 1) as pool:
        checks = {host.peer: pool.submit(checked, host, name, size) for host in hosts if host.peer != FLOOR}
    row = {
        host.peer: checks[host.peer].result() if host.peer in checks else checked(host, name, size) for host in hosts
    }
    for _ in range(rounds):
        for host in hosts:
            if wants_a_round(row[host.peer]):
                row[host.peer] = after_a_round(row[host.peer], host, size)
    return row
