import json
import re
import secrets
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError
from django.db import connection

from knugi import api
from knugi.jobs.firing import fire_by_hand
from knugi.models import Product, Task, Worker
from knugi.models.jobs import Report
from knugi.models.query_views import VIEWS
from knugi.products import delete_product
from knugi.tasks.ending import cancel
from tests.support.installation import ROOT, database_url, eventually
from tests.support.sites import html, text

MANUAL = (ROOT / "docs/reference/queries.md").read_text()
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"

on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="about PostgreSQL's roles")


@pytest.fixture
def query(knugi):
    """Run a statement as a daily job, and return its report."""

    def run(sql, *options, at="2030-06-02"):
        name = f"query_{secrets.token_hex(4)}"
        knugi("sched", "create", name, "@daily", "--type", "query", *options, "--", sql)
        knugi("sched", "run", name, "--at", at)
        report = Report.objects.get(task__job_name=name)
        return [dict(zip(report.columns, row, strict=True)) for row in report.rows()]

    return run


def test_the_manuals_examples_give_their_answers(query, make_product, site):
    make_product(urls=site.fill(3))
    api.crawl("shop")
    site.routes["/p/1"] = text("Gone", 404)
    api.crawl("shop")
    broke, flapping, slowest = map(query, re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL))
    assert [(row["pages"], row["example"]) for row in broke] == [(1, site.url("/p/1"))]
    assert flapping == [{"product": "shop", "url": site.url("/p/1"), "checks": 2, "failures": 1}]
    assert len(slowest) == 3 and slowest[0]["average_ms"] >= slowest[2]["average_ms"]


def test_the_views_have_the_manuals_columns_and_nothing_of_a_deleted_product(query, make_product, sites):
    for number, name in enumerate(("shop", "gone"), 1):
        site = sites(number)
        make_product(name, site.fill(1))
        api.crawl(name)
        site.routes["/p/0"] = html("新しい題", head='<meta name="robots" content="noindex">')
        api.crawl(name)
    delete_product(Product.objects.get(name="gone"))
    documented = {name: re.findall(r"`(\w+)`", cells) for name, cells in re.findall(r"\| `(v_\w+)` (.*)", MANUAL)}
    assert documented.keys() == VIEWS.keys()
    for name, columns in documented.items():
        rows = query(f"SELECT * FROM {name}")
        assert list(rows[0]) == columns
        assert {row.get("product", row.get("name")) for row in rows} == {"shop"}
        assert query(f"SELECT count(*) AS n FROM {name}") == [{"n": len(rows)}]
    (row,) = query("SELECT title, checked_at FROM v_results WHERE noindex")
    assert row["title"] == "新しい題" and re.fullmatch(r"2030-06-01T00:0.*\+09:00", row["checked_at"])


def test_every_view_of_pages_has_the_decoded_address(query, make_product, site):
    product = make_product(urls=[site.url("/靴"), site.url("/plain")])
    for answer in (html("Shoes"), text("Gone", 404)):
        site.routes["/%E9%9D%B4"] = site.routes["/plain"] = answer
        api.crawl(product)
    for view in ("v_pages", "v_results", "v_findings", "v_changes"):
        rows = query(f"SELECT DISTINCT decoded_url FROM {view} WHERE decoded_url LIKE '%靴%' OR url LIKE '%plain'")
        assert {row["decoded_url"] for row in rows} == {site.url("/靴"), site.url("/plain")}


def test_parameters_are_bound_outside_quotes_and_comments(query, make_product):
    make_product()
    sql = "SELECT :scheduled_time AS a, :last_scheduled_time AS b, :product AS c, ':product; 5%' AS c -- :no; it's\n;"
    assert query(sql, "--product", "shop", "-t", "Asia/Kolkata") == [
        {"a": "2030-06-02T00:00:00+05:30", "b": "2030-06-01T00:00:00+05:30", "c": "shop", "c_2": ":product; 5%"}
    ]


def test_a_statement_comes_from_a_file_and_its_report_goes_to_the_destination(knugi, tmp_path):
    (tmp_path / "q.sql").write_text("SELECT '=検索' AS word\r\n", encoding="utf-8-sig")
    knugi("sched", "create", "words", "", "--type", "query", "-q", tmp_path / "q.sql", "-r", tmp_path / "out.csv")
    assert "=検索" in knugi("sched", "run", "words")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").split() == ["word", "'=検索"]
    knugi("sched", "update", "words", "--sql", "SELECT id, url FROM v_pages")
    knugi("sched", "run", "words")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").split() == ["id,url"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT password FROM auth_user",
        "SELECT count(*) FROM auth_user",
        "SELECT secret_value FROM products",
        "SELECT url FROM pages",
        "WITH v_products AS (SELECT secret_value FROM products) SELECT * FROM v_products",
        "SELECT 1 FROM (SELECT 'admin' AS username) guess NATURAL JOIN auth_user",
        "SELECT sql FROM sqlite_master",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('nothing')",
        "SELECT 1; DELETE FROM products",
        "SELECT E'\\'', 1; DELETE FROM products --'",
        "DELETE FROM products",
        "WITH gone AS (DELETE FROM v_products RETURNING id) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM products",
        "SELECT * INTO copied FROM v_products",
        "SELECT * FROM v_products FOR UPDATE",
        "PRAGMA writable_schema = 1",
        "SELECT set_config('role', 'none', true), query_to_xml('SELECT password FROM auth_user', true, true, '')",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT lo_import('PG_VERSION')",
        "SELECT pg_advisory_lock(1)",
        'SELECT U&"\\0070g_advisory_lock"(1)',
        "SELECT rolname FROM pg_roles",
        "SELECT :password",
    ],
)
def test_a_query_reads_the_views_and_nothing_else(query, make_product, admin_user, sql):
    make_product()
    with pytest.raises(CommandError) as refusal:
        query(sql)
    assert "Unexpected" not in str(refusal.value)
    assert Product.objects.count() == 1 and not Report.objects.exists()


@on_postgresql
@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT set_config('role', 'none', true)", "security-definer"),
        ("SELECT set_config('session_authorization', session_user, true)", "security-definer"),
        ("SELECT set_config('transaction_read_only', 'off', true)", "read-write"),
        ("SELECT query_to_xml('SELECT password FROM auth_user', true, true, '')", "permission denied"),
        ("SELECT pg_read_file('PG_VERSION')", "permission denied"),
    ],
)
def test_the_server_itself_keeps_a_statement_in_its_role(query, monkeypatch, sql, cause):
    monkeypatch.setattr("knugi.jobs.sql.postgresql._OPEN_TO_ALL", re.compile("(?!)"))
    with pytest.raises(CommandError, match=cause):
        query(sql)


@on_postgresql
def test_a_user_who_cannot_create_roles_sets_up_and_is_told_what_a_query_needs(installation):
    user, address = f"plain_{secrets.token_hex(4)}", urlsplit(database_url())
    url = address._replace(netloc=f"{user}:{user}@{address.hostname}:{address.port}", path=f"/{user}").geturl()

    def knugi(*args):
        return installation.run(*args, KNUGI_DATABASE_URL=url)

    with connection.cursor() as administrator:
        administrator.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{user}'")
        administrator.execute(f"CREATE DATABASE {user} OWNER {user}")
        try:
            assert knugi("setup").returncode == 0
            knugi("sched", "create", "count", "", "--type", "query", "SELECT count(*) FROM v_results")
            advice = re.search(r"run (CREATE ROLE .*;) and then run setup", knugi("sched", "run", "count").stderr)
            administrator.execute(advice[1])
            knugi("setup")
            assert knugi("sched", "run", "count").returncode == 0
        finally:
            administrator.execute(f"DROP DATABASE {user} WITH (FORCE)")
            administrator.execute(f"DROP ROLE IF EXISTS {user}, {user}_reader")


def test_past_a_limit_a_query_fails_and_is_never_cut_short(query):
    assert len(query("SELECT 1 AS n UNION SELECT 2", "--max-rows", 2)) == 2
    with pytest.raises(CommandError, match="limit of 5 rows"):
        query(ENDLESS.format("i"), "--max-rows", 5)
    with pytest.raises(CommandError, match="limit of 1 s"):
        query(ENDLESS.format("count(*)"), "--timeout", 1)
    with pytest.raises(CommandError, match="100 MB"):
        wide = "repeat('x', 30000000)" if connection.vendor == "postgresql" else "hex(zeroblob(15000000))"
        query(ENDLESS.format(wide))
    assert Report.objects.count() == 1


def test_a_running_query_can_be_cancelled(installation):
    installation.run("sched", "create", "long", "", "--type", "query", ENDLESS.format("count(*)"), "--timeout", 3600)
    task = fire_by_hand("long")
    ticking = installation.start("run_cron", "--jobs-only")
    eventually(Task.objects.filter(state="running").exists)
    cancel(task)
    assert installation.finish(ticking).returncode == 0 and not Worker.objects.exists()
    assert json.loads(installation.run("sched", "history", "long", "--json").stdout)[0]["state"] == "cancelled"
