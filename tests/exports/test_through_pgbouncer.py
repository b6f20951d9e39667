import json

from knugi.exports.batches import BATCH
from tests.support.installation import Installation
from tests.support.needs import need
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import Postgres, postgres_folder
from tests.support.sites import text

JOBS = """
create_job("ship", "", "export", incremental="cursor", result_url={file!r})
create_job("report", "", "query", sql="SELECT count(*) AS pages FROM v_pages", after="ship")
create_job("tidy", "", "delete", until="now", after="report")
"""


def test_setup_syncs_crawls_exports_and_jobs_work_in_transaction_mode(site, tmp_path):
    need(postgres_folder(), "PostgreSQL")
    import psycopg

    def knugi(*command):
        done = installation.run(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    urls = site.fill(2 * BATCH + 1)
    with Postgres() as server, pgbouncer(server) as url, Installation(tmp_path / "data", url) as installation:
        with psycopg.connect(server.url) as database:
            database.execute("ALTER DATABASE postgres SET timezone = 'America/New_York'")
        knugi("setup")
        knugi("product", "add", "shop", "--days", "all", "--interval", "0")
        site.routes["/list.txt"] = text("\n".join(urls[:-1]))
        knugi("import_urls", "shop", site.url("/list.txt"), "--keep")
        site.routes["/list.txt"] = text("\n".join(urls))
        knugi("shell", "-c", "set_cap(3)" + JOBS.format(file=str(tmp_path / "results.jsonl")))
        knugi("run_cron")
        assert [json.loads(row)["url"] for row in knugi("export", "urls", "--format", "jsonl").splitlines()] == urls
        assert str(len(urls)) in knugi("sched", "run", "ship").split()
    results = [json.loads(row) for row in (tmp_path / "results.jsonl").read_text().splitlines()]
    assert [result["status"] for result in results] == [200] * 3
