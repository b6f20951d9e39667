"""Large databases, made by copying the rows of a small real crawl."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from benchmarks.harness import Knugi
from benchmarks.server import Hosts

MILLION = 1_000_000
PAGES_EACH = 10_000
RUNS_EACH = 100


@contextmanager
def large(pages: int, results: int, **env: str) -> Iterator[Knugi]:
    """Products of 10,000 pages, due daily, whose pages were all crawled just now.

    A tenth of the pages have an open error, and a tenth of the results a change.
    """
    with Hosts(1) as hosts, Knugi(**env) as knugi:
        knugi.add([*hosts.urls(1), f"{hosts.origins[0]}/gone"])
        knugi.output("crawl", "site")
        with closing(sqlite3.connect(knugi.database)) as database, database:
            database.execute("PRAGMA cache_size = -8000")
            _grow(database, hosts.origins[0], pages, results)
        yield knugi


def _grow(database: sqlite3.Connection, origin: str, pages: int, results: int) -> None:
    def copy(table: str, count: int, **values: str) -> None:
        """Repeat a table's first row until it has `count`. The SQL in `values` knows the row's number as i, from 0."""
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
        chosen = ", ".join(({"id": "i + 1"} | values).get(name, f'first."{name}"') for name in columns)
        database.execute(f"DELETE FROM {table} WHERE id > 1")
        database.execute(
            f"WITH RECURSIVE numbers(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i + 1 < {count}) "
            f"INSERT INTO {table} SELECT {chosen} FROM numbers, (SELECT * FROM {table} WHERE id = 1) first "
            f"WHERE i < {count}"
        )

    products = pages // PAGES_EACH
    page = f"(i % {pages})"
    of_page = {"page_id": f"{page} + 1", "product_id": f"{page} / {PAGES_EACH} + 1"}
    days_ago = f"datetime('now', ((i / {products} + 1 - {RUNS_EACH}) * 0.3) || ' days')"

    copy("products", products, name="'site ' || (i + 1)")
    copy("cron_schedule", products, product_id="i + 1")
    copy("pages", pages, product_id=of_page["product_id"], url=f"'{origin}/p/' || i", title="'Page ' || i")
    database.execute("DELETE FROM task_log")
    database.execute("DELETE FROM tasks WHERE kind != 'crawl'")
    database.execute("UPDATE tasks SET id = 1")
    database.execute("UPDATE crawl_runs SET id = 1")
    database.execute("UPDATE crawl_results SET run_id = 1")
    times = dict.fromkeys(("created_at", "started_at", "finished_at"), days_ago)
    copy("tasks", products * RUNS_EACH, product_id=f"i % {products} + 1", done="500", total="500", **times)
    copy("crawl_runs", products * RUNS_EACH)
    copy("crawl_results", results, run_id=f"i / {pages} * {products} + {of_page['product_id']}", **of_page)

    database.execute("DELETE FROM findings WHERE severity != 'error'")
    database.execute("UPDATE findings SET id = 1, page_id = 1")
    tenth = {"page_id": "i * 10 + 1", "product_id": f"i * 10 / {PAGES_EACH} + 1"}
    copy("findings", pages // 10, from_first_crawl="i % 2", key="400 + i % 5", **tenth)
    database.execute(
        "INSERT INTO changes (seen_at, field, before, after, page_id, product_id, result_id) "
        "SELECT checked_at, 'title', 'Old', 'New', page_id, product_id, id FROM crawl_results WHERE id % 10 = 0"
    )
