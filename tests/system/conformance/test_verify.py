"""`verify` finds every difference and invents none, and `--repair` mends them through the raw zone."""

import subprocess

import pytest
from harness.capabilities import every_connector, every_source, every_source_and_sink
from harness.cases import ONE_OF_EACH, each_sink, from_mysql
from harness.files import numbered
from harness.job import KILLED
from harness.scripts import source_of, target_table
from harness.shop import TABLES, grow, trade

PLANTED = """
    DELETE FROM customers WHERE id IN (3, 103000);
    INSERT INTO customers VALUES (-5, 'nobody', 0);
    UPDATE customers SET name = 'Customer 4', visits = NULL WHERE id = 4;
    UPDATE orders SET amount = 7.51 WHERE id = 6;
    DELETE FROM events WHERE what = 'opened';
    INSERT INTO events VALUES (0, NULL)"""


def found(verdict):
    return sorted((one["kind"], *one["key"].values(), *one["columns"]) for one in verdict["differences"])


@every_source_and_sink()
def test_planted_differences_are_all_found_and_repaired(shop, target, headrace):
    grow(shop)
    headrace.options["chunk_size"] = "64kB"
    headrace.sync_once()
    assert {name: verdict["rows"] for name, verdict in headrace.verify().items()} == {
        "customers": 4050,
        "orders": 4050,
        "events": 4003,
    }

    target.run(PLANTED)
    verdicts = headrace.verify(expect=3)

    assert found(verdicts["customers"]) == [
        ("different", "4", "name", "visits"),
        ("extra", "-5"),
        ("missing", "103000"),
        ("missing", "3"),
    ]
    assert found(verdicts["orders"]) == [("different", "6", "amount")]
    assert (verdicts["events"]["missing"], verdicts["events"]["extra"]) == (2, 1)
    assert "different  id = 6: amount" in headrace.run("verify", "orders", expect=3).output
    assert "orders differs" in headrace.run("status", expect=3).output

    assert {verdict["left_after_repair"] for verdict in headrace.verify("--repair").values()} == {0}
    headrace.assert_mirrored()
    repairs = [(row["_hr_op"], row["id"]) for row in headrace.raw("customers") if row["_hr_txn"] == "repair"]
    assert sorted(repairs) == [("delete", -5), ("reread", 3), ("reread", 4), ("reread", 103000)]
    headrace.run("status")
    headrace.sync_once()


@every_connector()
def test_changes_that_a_stopped_job_has_not_applied_are_no_differences_and_stay_unapplied(shop, target, headrace):
    headrace.sync_once()
    before = target.contents("orders")
    target.run("UPDATE customers SET visits = 9 WHERE id = 15")
    trade(shop, 1)

    verdicts = headrace.verify(expect=3)

    assert [found(verdicts[table]) for table in sorted(TABLES)] == [[("different", "15", "visits")], [], []]
    assert verdicts["customers"]["in_flight"] == 11
    assert target.contents("orders") == before
    headrace.sync_once()
    headrace.assert_mirrored("orders", "events")


@each_sink
def test_no_difference_is_invented_under_pgbench_and_none_is_lost(source, target, headrace):
    pgbench = [source.server.bin("pgbench"), source.url()]
    subprocess.run([*pgbench, "--initialize", "--quiet"], check=True, capture_output=True)
    source.log_whole_rows("pgbench_history")
    source.run("INSERT INTO pgbench_accounts VALUES (0, 1, 0, '')")
    job = headrace.follow()

    with subprocess.Popen(
        [*pgbench, "--no-vacuum", "--client=2", "--rate=500", "--time=600"], stdout=subprocess.DEVNULL
    ) as load:
        try:
            job.wait_until(lambda: target.value("SELECT count(*) FROM pgbench_history") > 100, "changes flow")
            in_flight = sum(verdict["in_flight"] for _ in range(2) for verdict in headrace.verify().values())
            target.run("UPDATE pgbench_accounts SET abalance = 1 WHERE aid = 0")
            verdicts = headrace.verify("--repair")
        finally:
            load.kill()

    assert in_flight > 0
    assert [line for verdict in verdicts.values() for line in found(verdict)] == [("different", "0", "abalance")]
    headrace.wait_until_mirrored(job)


@every_source()
def test_a_repair_does_not_undo_a_newer_change_and_survives_a_crash(shop, target, headrace):
    headrace.sync_once()
    target.run("UPDATE customers SET visits = 9 WHERE id < 4")

    repair = headrace.start("verify", "customers", "--repair", failpoint="verify.compared:1:stop")
    repair.wait_until_frozen()
    shop.run("UPDATE customers SET visits = 1 WHERE id = 1; DELETE FROM customers WHERE id = 2")
    repair.thaw()
    repair.finish()
    headrace.assert_mirrored()

    target.run("DELETE FROM customers WHERE id = 5")
    headrace.start("verify", "--repair", failpoint="reread.appended").finish(KILLED)
    headrace.sync_once()
    headrace.assert_mirrored()


@from_mysql(ONE_OF_EACH)
def test_a_scheduled_repair_mends_what_a_cascade_took(source, headrace):
    """MY4."""
    source.run("""
        CREATE TABLE parents (id int PRIMARY KEY);
        CREATE TABLE children (id int PRIMARY KEY, parent int,
            FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE);
        INSERT INTO parents VALUES (1), (2);
        INSERT INTO children VALUES (10, 1), (20, 2)""")
    headrace.options |= {"verify_interval": "200ms", "verify_repair": "true", "verify_rate": 1000}
    job = headrace.follow()

    source.run("DELETE FROM parents WHERE id = 1")

    headrace.wait_until_mirrored(job)
    job.wait_until(lambda: "1 extra" in job.log and headrace.tables()["children"]["verified"]["equal"], "it says so")


@every_connector()
def test_selects_and_masked_columns_are_verified_and_repaired(shop, target, headrace):
    tables = {
        "big": (
            "id BIGINT PRIMARY KEY, gross DECIMAL(16, 4), at TIMESTAMP",
            "SELECT id, amount * 1.19, now() FROM shop.orders WHERE amount > 56",
        ),
        "doubled": ("k BIGINT PRIMARY KEY, visits INT", "SELECT id * 2, visits FROM shop.customers"),
        "names": ("", "SELECT id, name FROM shop.customers"),
    }
    inserts = (
        f"{target_table(target, name, columns)} INSERT INTO {name} {query};"
        for name, (columns, query) in tables.items()
    )
    headrace.script = "\n".join([source_of(shop, mask_columns="customers.name"), *inserts])
    headrace.sync_once()
    trade(shop, 1)
    assert headrace.verify()["doubled"]["in_flight"] == 11

    target.run(
        "INSERT INTO big VALUES (7, 1, NULL); DELETE FROM doubled WHERE k = 30;"
        "UPDATE names SET name = 'x' WHERE id = 16"
    )
    verdicts = headrace.verify("--repair")

    assert [found(verdicts[name]) for name in tables] == [
        [("extra", "7")],
        [("missing", "30")],
        [("different", "16", "name")],
    ]
    headrace.assert_mirrored("doubled", query="SELECT id * 2 AS k, visits FROM customers")
    (headrace.folder / "job.sql").write_text(headrace.script + " ")
    assert "has changed" in headrace.run("verify", expect=2).log


def test_files_are_compared_with_the_raw_zone(from_files, place, target):
    place.put("a.csv", numbered(1, 3))
    from_files.sync_once()
    place.remove("a.csv")
    target.run("DELETE FROM orders WHERE id = 2")

    assert "the raw zone (its source cannot be queried)" in from_files.run("verify", expect=3).output
    assert found(from_files.verify("--repair")["orders"]) == [("missing", "2", "row 2")]
    assert target.value("SELECT count(*) FROM orders") == 3


@pytest.mark.parametrize("why", ["change of its schema", "cannot be read back"])
def test_a_table_that_cannot_be_compared_is_not_called_equal(shop, headrace, why, tmp_path):
    if why == "cannot be read back":
        headrace.target_url = str(tmp_path / "out")
    headrace.sync_once()
    shop.run("ALTER TABLE customers DROP visits")
    headrace.sync_once(expect=3)

    assert why in headrace.verify("customers", expect=3)["customers"]["problem"]


def test_a_throttled_verify_can_be_interrupted_and_leaves_the_job_free(shop, headrace):
    job = headrace.follow()
    slow = headrace.start("verify", "--rate", "1")
    job.wait_until(lambda: shop.program_sessions("query LIKE '%pg_export_snapshot%'"), "it has begun")

    assert "another `headrace verify`" in headrace.run("verify", expect=1).log
    slow.process.terminate()

    assert "interrupted" in slow.finish(expect=1).log
    assert headrace.verify()


def test_a_held_table_is_not_called_equal(source, target, headrace):
    source.run("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE gone (id int PRIMARY KEY)")
    headrace.sync_once()
    target.run("ALTER TABLE t ADD CHECK (id < 10)")
    source.run("INSERT INTO t VALUES (11)", "DROP TABLE gone")
    headrace.sync_once(expect=3)

    for _ in range(2):
        output = headrace.run("verify", expect=3).output
        assert output.count("was not compared: it is held") == 2
        assert "0 of 2 tables are equal" in output


def test_a_key_that_sorts_otherwise_in_the_target_is_no_difference(source, target, headrace):
    source.run("""
        CREATE TABLE t (k text COLLATE "en-x-icu" PRIMARY KEY, v text);
        INSERT INTO t SELECT CASE WHEN ascii(md5(i::text || 'x')) % 2 = 0 THEN 'A' ELSE 'a' END || md5(i::text),
            repeat('x', 100) FROM generate_series(1, 5000) i;
        ANALYZE t""")
    headrace.options["chunk_size"] = "64kB"
    headrace.sync_once()

    assert headrace.verify()["t"]["rows"] == headrace.verify("--rate", "1000000")["t"]["rows"] == 5000


@pytest.mark.parametrize(
    ("kind", "stored_as", "value", "other"),
    [
        ("numeric(5, 2)", None, "1.5", "-1.5"),
        ("bigint", None, "1", "4294967296"),
        ("text", None, "''", "NULL"),
        ("varchar(3)", None, "'a'", "'a '"),
        ("int[]", None, "'{1}'", "'{2}'"),
        ("int", "numeric", "1", "1.4"),
        ("real", "double precision", "1.5", "1.500001"),
        ("char(3)", "text", "'a'", "'b'"),
    ],
)
def test_the_servers_checksums_hide_no_difference(source, target, headrace, kind, stored_as, value, other):
    source.run(f"CREATE TABLE t (id int PRIMARY KEY, v {kind}); INSERT INTO t VALUES (1, {value}), (2, {value})")
    headrace.sync_once()
    target.run(f"ALTER TABLE t ALTER v TYPE {stored_as or kind}; UPDATE t SET v = {other} WHERE id = 2")

    assert ("different", "2", "v") in found(headrace.verify(expect=3)["t"])


@pytest.mark.parametrize(
    ("kind", "value", "change"),
    [("int", "1", "numeric USING v + 0.4"), ("date", "'2025-01-01'", "timestamp USING v + interval '12 hours'")],
)
def test_a_change_of_type_that_the_job_has_not_noticed_hides_no_difference(source, headrace, kind, value, change):
    source.run(f"CREATE TABLE t (id int PRIMARY KEY, v {kind}); INSERT INTO t VALUES (1, {value})")
    headrace.options["discover_interval"] = "1h"
    headrace.follow()
    source.run(f"ALTER TABLE t ALTER v TYPE {change}")

    assert not headrace.verify(expect=(1, 3))["t"]["equal"]


@pytest.mark.parametrize("number", ["int", "bigint"])
def test_equal_rows_stay_in_their_servers(source, target, headrace, number):
    source.run("""
        CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN day AS date;
        CREATE TABLE t (id int PRIMARY KEY, n int, m mood, d day, c char(3), j jsonb, at timestamptz, s varchar(9));
        INSERT INTO t VALUES (1, 1, 'calm', '2025-01-01', 'a', '{}', now(), 'é')""")
    headrace.sync_once()
    target.run(f"ALTER TABLE t ALTER n TYPE {number}")

    headrace.start("verify", failpoint="verify.buckets_differ").finish()
    target.run("UPDATE t SET n = 2")
    headrace.start("verify", failpoint="verify.buckets_differ").finish(KILLED)


@each_sink
def test_a_row_whose_key_is_spelt_otherwise_in_the_target_is_not_deleted_by_a_repair(source, target, headrace):
    source.run("CREATE TABLE t (k numeric PRIMARY KEY, v int); INSERT INTO t VALUES (1.5, 1), (2.50, 2)")
    headrace.sync_once()
    target.run("UPDATE t SET k = '1.50', v = 9 WHERE v = 1; UPDATE t SET k = '2.5', v = 9 WHERE v = 2")

    headrace.verify("--repair", expect=(0, 3))

    assert headrace.raw("t", "delete") == []
    assert {1, 2} <= set(target.column("SELECT v FROM t"))


def test_a_repair_does_not_bring_the_history_that_was_left_out(source, target, headrace):
    source.run("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)")
    table = target_table(target, "d", "k BIGINT PRIMARY KEY, v INT", execute_history="false")
    headrace.script = source_of(source) + table + " INSERT INTO d SELECT id * 2, v FROM shop.t;"
    headrace.sync_once()
    source.run("INSERT INTO t VALUES (2, 2)")
    headrace.sync_once()
    assert "only the rows that it has" in headrace.run("verify").output

    target.run("UPDATE d SET v = 7")

    assert "only a new load would mend it" in headrace.run("verify", "--repair", expect=3).output
    assert target.column("SELECT k FROM d") == [4]
