"""PostgreSQL and MySQL are copied into each other while everything goes wrong. A seed gives the writes and faults.

In the last part the jobs are no longer killed, and what they hold of memory and files must stay level.
"""

import os
import random
import re
import statistics
import time
from pathlib import Path

import pytest
from harness.capabilities import SOAK
from harness.cases import MYSQL_ONLY, VERSIONS
from harness.churn import Churn
from harness.databases import Postgres
from harness.ddl import table_names
from harness.disks import SmallDisk
from harness.mysql import Mysql

SECONDS = float(os.environ.get("HEADRACE_SOAK_SECONDS", "1260" if SOAK else "24"))
SEED = int(os.environ.get("HEADRACE_SOAK_SEED", "1"))
# Between faults, on average. A job needs some of it to get anywhere.
FAULT_PAUSE = min(SECONDS / 16, 6)
NO_ROOM = re.compile("space|full|too large", re.IGNORECASE)


class Copy:
    """A source, its target, and the job between them, which is started again as a supervisor would."""

    def __init__(self, pipeline, chance, cleanup):
        self.pipeline, self.churn = pipeline, Churn(pipeline.source, chance)
        self.disk = SmallDisk(pipeline.folder / "disk", pipeline, size="1g")
        cleanup.callback(self.disk.close)
        pipeline.state = self.disk.path / "state"
        pipeline.flags = ["--on-schema-change", "apply"]
        pipeline.options |= {"seal_size": "1MB", "chunk_size": "256kB", "retain": "30s", "discover_interval": "1s"}
        self.job = pipeline.follow()
        self.samples = []

    def kill(self):
        self.job.kill()
        self.job = self.pipeline.start_sync()

    def fill_disk(self):
        self.disk.fill()
        if not self.disk.mounted:
            self.kill()
        while self.job.exit_code is None and not NO_ROOM.search(self.job.log):
            self.churn.transaction()
        self.disk.free()
        assert NO_ROOM.search(self.job.log), str(self.job)
        self.job.process.kill()
        self.job.process.wait()
        self.job = self.pipeline.start_sync()

    def sample(self):
        process = Path(f"/proc/{self.job.process.pid}")
        megabytes = int(process.joinpath("status").read_text().split("VmRSS:")[1].split()[0]) / 1024
        self.samples.append((megabytes, len(list(process.joinpath("fd").iterdir()))))

    def assert_level(self):
        third = len(self.samples) // 3
        early, late = (
            [statistics.median(column) for column in zip(*part, strict=True)]
            for part in (self.samples[third // 2 : third], self.samples[-third // 2 :])
        )
        print(f"{self.pipeline.source.engine}: {early[0]:.0f} then {late[0]:.0f} MB, {early[1]} then {late[1]} files")
        assert late[0] < early[0] * 1.2 + 16
        assert late[1] < early[1] + 12

    def assert_equal(self):
        pipeline = self.pipeline
        pipeline.wait_until_mirrored(self.job)
        self.job.stop()
        pipeline.sync_once()
        pipeline.assert_mirrored()
        assert table_names(pipeline.target) == table_names(pipeline.source)
        pipeline.verify()
        pipeline.raw_check()


def crash(*databases):
    for database in databases:
        database.close_sessions()
    databases[0].server.restart("immediate")


def run(copies, faults, seconds, chance):
    """Each fault comes once before any comes again."""
    due, done, transactions = [], 0, 0
    end = time.monotonic() + seconds
    while time.monotonic() < end or done < len(faults):
        next_fault = time.monotonic() + chance.uniform(0, 2 * FAULT_PAUSE)
        while time.monotonic() < next_fault:
            for copy in copies:
                assert copy.job.exit_code is None, str(copy.job)
                copy.churn.change_schema() if copy.churn.chance.random() < 0.01 else copy.churn.transaction()
                copy.sample()
            transactions += len(copies)
            time.sleep(0.01)
        due = due or chance.sample(faults, len(faults))
        due.pop()()
        done += 1
    print(f"{transactions} transactions and {done} faults in {seconds:.0f} s")


@pytest.fixture(autouse=True)
def small_quarantine(monkeypatch):
    """AddressSanitizer otherwise holds back 256 MB of freed memory, which looks like growth."""
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=4")


def test_copies_end_equal_after_random_writes_ddl_kills_cuts_and_full_disks(new_database, new_pipeline, cleanup):
    postgres = new_database("source", VERSIONS[0], {"synchronous_commit": "on"})
    mysql = new_database("source", MYSQL_ONLY[0], {})
    in_postgres, in_mysql = Postgres(postgres.server), Mysql(mysql.server)
    for target in (in_postgres, in_mysql):
        cleanup.callback(target.close_sessions)
    copies = [
        Copy(new_pipeline(source, target), random.Random(f"{SEED} {source.engine}"), cleanup)
        for source, target in ((postgres, in_mysql), (mysql, in_postgres))
    ]
    chance = random.Random(SEED)
    cuts = [database.disconnect_program for database in (postgres, mysql, in_postgres, in_mysql)]
    crashes = [lambda: crash(postgres, in_postgres), lambda: crash(mysql, in_mysql)]
    ours = [fault for copy in copies for fault in (copy.kill, copy.fill_disk)]

    run(copies, cuts + crashes + ours, SECONDS * 0.6, chance)
    for copy in copies:
        copy.pipeline.wait_until_mirrored(copy.job)
        copy.samples.clear()
    run(copies, cuts + crashes * SOAK, SECONDS * 0.4, chance)

    for copy in copies:
        copy.assert_level()
        copy.assert_equal()
