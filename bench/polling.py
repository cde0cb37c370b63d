"""Loads through ODBC beside our own connector, and what an idle poll costs."""

import statistics
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from bench.database import Database
from bench.headrace import Sync
from bench.plan import BenchError, Plan
from bench.report import Figure, Section, Target
from bench.rig import Rig
from bench.speed import Results, record
from tools import odbc_drivers
from tools.waiting import wait_until

_NATIVE, _FROM_ODBC, _INTO_ODBC = "own connectors", "source through ODBC", "target through ODBC"
_POLLED = "capture=poll&watermark=updated_at"
_IDLE_SECONDS, _IDLE_SPANS, _POLL_SECONDS = 5, 7, 0.1
_PAGES_READ = """
    select heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit from pg_statio_user_tables
    where relname = 'orders'"""
_QUERIES = "select seq_scan + idx_scan from pg_stat_user_tables where relname = 'orders'"


def _through_odbc(database: Database) -> str:
    return odbc_drivers.postgres_url(database.server.port, database.name)


def odbc_load(plan: Plan, rig: Rig) -> Section:
    results: Results = defaultdict(list)
    with rig.source(plan.scale.rows) as source:
        expected = source.checksum()
        for order in plan.rounds(_NATIVE, _FROM_ODBC, _INTO_ODBC):
            for name in order:
                with rig.target() as target:
                    source_url = _through_odbc(source) if name == _FROM_ODBC else source.url
                    target_url = _through_odbc(target) if name == _INTO_ODBC else target.url
                    with Sync(plan, source_url, target_url, "public.orders") as sync:
                        rig.settle()
                        record(results, "load", name, sync.once())
                    target.require_copy(expected, name)
    figures = [Figure(name, [run.seconds for run in runs], "s") for name, runs in results.items()]
    for name in (_FROM_ODBC, _INTO_ODBC) if plan.with_peers else ():
        ratios = [run.seconds / own.seconds for run, own in zip(results[name], results[_NATIVE], strict=True)]
        figures.append(Figure(f"{name}, against those", ratios, "x", Target("under", 2)))
        figures.append(Figure(f"{name}, peak memory", [run.peak_bytes / 1e6 for run in results[name]], "MB", digits=0))
    return Section(f"Initial load of {plan.scale.rows:,} rows through ODBC", figures)


def _cpu_seconds(meter: int) -> float:
    """Of the program that the meter runs."""
    (program,) = Path(f"/proc/{meter}/task/{meter}/children").read_text().split()
    threads = Path(f"/proc/{program}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def _idle(plan: Plan, rig: Rig, rows: int) -> tuple[float, float, float]:
    """For each poll: the pages that the server reads, and our milliseconds. Then the seconds of a comparison."""
    with rig.source(rows) as source, rig.target() as target:
        source.query("create index on orders (updated_at, id)")
        source.query("analyze orders")
        with Sync(plan, f"{source.url}?{_POLLED}", target.url, "public.orders") as loading:
            loading.once()
            comparison = loading.once().seconds
            loading.read_from(
                f"{source.url}?{_POLLED}&interval={1000 * _POLL_SECONDS:.0f}ms&overlap=1s&reconcile=never"
            )
            with loading.running() as job:
                before = source.value(_QUERIES)
                wait_until(lambda: source.value(_QUERIES) > before + 200, "the window has closed", timeout=600)
                marks, before = [], source.value(_QUERIES)
                for _ in range(_IDLE_SPANS + 1):
                    marks.append((source.value(_PAGES_READ), time.monotonic(), _cpu_seconds(job.pid)))
                    time.sleep(_IDLE_SECONDS)
                # Each poll asks for the newest watermark, and for the rows after the floor.
                if source.value(_QUERIES) - before < 2 * _IDLE_SPANS * _IDLE_SECONDS / _POLL_SECONDS:
                    raise BenchError("the job has not polled as often as it was told to.")
                job.terminate()
                loading.result(job)
    # The server's count of scans does not count polls: it includes the planner's, of which a small table gets more.
    spans = [(b[0] - a[0], (b[1] - a[1]) / _POLL_SECONDS, b[2] - a[2]) for a, b in pairwise(marks)]
    pages = statistics.median(read / polls for read, polls, _ in spans)
    return pages, statistics.median(1000 * seconds / polls for _, polls, seconds in spans), comparison


def idle_poll(plan: Plan, rig: Rig) -> Section:
    sizes = max(plan.scale.rows // 300, 1), plan.scale.rows
    measured = [_idle(plan, rig, rows) for rows in sizes]
    figures = []
    for rows, (read, millis, comparison) in zip(sizes, measured, strict=True):
        figures.append(Figure(f"{rows:,} rows: pages that the server reads", [read], "", digits=1))
        figures.append(Figure(f"{rows:,} rows: our CPU", [millis], "ms"))
        figures.append(Figure(f"{rows:,} rows: --once with its comparison", [comparison], "s"))
    figures.append(Figure("our CPU, large against small", [measured[1][1] / measured[0][1]], "x", Target("under", 1.5)))
    return Section("One idle poll", figures)
