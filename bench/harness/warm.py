"""Fills the caches of compiled code and of expected outputs, in several processes at once and before anything is timed.

Whatever fails here will fail again in its row, which reports it.
"""

import contextlib
import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.host import Host, Setting
from harness.suite import SUBJECT, load_suite


def take_rows(peer: str, setting: Setting, rows: queue.SimpleQueue[tuple[str, str]]) -> None:
    with contextlib.closing(Host(peer, setting)) as host, contextlib.suppress(queue.Empty):
        while not host.missing:
            row = rows.get_nowait()
            host.revive()
            if not host.ask("prepare", *row) and peer == SUBJECT:
                host.ask("check", *row)


def fill_caches(setting: Setting, peers: Sequence[str], rows: Sequence[tuple[str, str]]) -> None:
    """Rows are the names of a program and of a size."""
    counts = {peer: count for peer, count in load_suite(setting.suite).warming.items() if peer in peers}
    with ThreadPoolExecutor(sum(counts.values()) + 1) as pool:
        for peer, count in counts.items():
            waiting: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
            for row in rows:
                waiting.put(row)
            for _ in range(min(count, len(rows))):
                pool.submit(take_rows, peer, setting, waiting)
