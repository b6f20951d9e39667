import io
import json

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command

from knugi import api
from knugi.messages import Refusal
from knugi.models import AppSettings, Facts, Page, Pass, Product, Result, Run, Schedule
from knugi.products import delete_product
from scripts.reference import commands
from tests.support.installation import Installation
from tests.support.sites import text

pytestmark = pytest.mark.django_db(transaction=True)


def run(*args):
    out = io.StringIO()
    call_command(*args, stdout=out, stderr=io.StringIO())
    return out.getvalue()


def listed():
    return json.loads(run("product", "list", "--json"))


def test_a_new_product_has_the_documented_defaults():
    run("product", "add", "店")
    expected = {"enabled": True, "days": [], "interval": 1, "priority": 0, "timezone": "Asia/Tokyo", "retry": 2}
    assert listed()[0].items() >= expected.items()
    assert "店" in run("product", "list")


def test_set_changes_only_what_it_is_given():
    run("product", "add", "shop", "--days", "1-3", "--interval", "１０", "--priority", "-2", "--hours", "22-6")
    run("product", "set", str(Product.objects.get().pk), "--disable")
    schedule = Schedule.objects.get()
    assert (schedule.enabled, schedule.days, schedule.interval_seconds) == (False, [1, 2, 3], 10)
    assert (schedule.priority, schedule.hours_from, schedule.hours_until) == (-2, 22, 6)


def test_a_name_beats_an_id():
    first = api.add_product("shop")
    named_like_it = api.add_product(str(first.pk))
    assert Product.objects.find(str(first.pk)) == named_like_it
    assert Product.objects.find(first.pk) == first


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--days", "32", "32"),
        ("--interval", "3601", "3600"),
        ("--interval", "-1", "0"),
        ("--interval", "soon", "integer"),
        ("--priority", "3", "priority"),
        ("--retry", "11", "10"),
        ("--timezone", "../Tokyo", "time zone"),
        ("--timezone", "Asia", "time zone"),
        ("--hours", "3-3", "differ"),
        ("--user-agent", "a\r\nb: c", "ASCII"),
    ],
)
def test_a_bad_value_is_named_and_nothing_is_saved(option, value, words):
    with pytest.raises(CommandError, match=words):
        run("product", "add", "shop", option, value)
    assert listed() == []


def test_a_name_is_taken_once():
    run("product", "add", "shop")
    with pytest.raises(CommandError, match="already exists"):
        run("product", "add", "shop")


def test_config_prints_the_bare_value_and_keeps_its_limits():
    assert run("config", "cron_max_urls_per_run") == "500\n"
    assert run("config", "cron_max_urls_per_run", "０") == "0\n"
    with pytest.raises(CommandError, match="100000"):
        run("config", "cron_max_urls_per_run", "100001")
    assert AppSettings.load().cap is None


@pytest.mark.parametrize(
    "values", [{"interval_seconds": 3601}, {"interval_seconds": 0.5}, {"days": [0]}, {"days": "1"}]
)
def test_the_limits_hold_for_a_model_saved_in_the_shell(values):
    schedule = api.add_product("shop").schedule
    vars(schedule).update(values)
    with pytest.raises(ValidationError):
        schedule.save()


def test_a_dry_run_prints_the_plan_and_changes_nothing(make_product, site):
    make_product(urls=site.fill(3))
    api.set_cap(2)
    assert "shop: would crawl 2, 1 left for later" in run("run_cron", "--dry-run")
    assert not (site.log or Pass.objects.exists() or Run.objects.exists())


def test_crawl_takes_named_pages_in_any_spelling_and_refuses_others(make_product, site):
    make_product(urls=site.fill(3), enabled=False)
    run("crawl", "shop", site.url("/x/../p/1#top"), site.url("/p/1"))
    assert [hit.path for hit in site.hits()] == ["/p/1"]
    with pytest.raises(CommandError, match="/other is not a page of shop"):
        run("crawl", "shop", site.url("/other"))
    with pytest.raises(CommandError, match="no product “blog”"):
        run("crawl", "blog")


def test_fail_on_gates_a_pipeline_on_open_errors_and_untried_pages(make_product, site):
    make_product(urls=site.fill(2))
    run("crawl", "shop", "--fail-on", "error")
    site.routes["/robots.txt"] = text("Down", 503)
    with pytest.raises(CommandError, match="not tried: 2"):
        run("crawl", "shop", "--fail-on", "error")
    del site.routes["/robots.txt"], site.routes["/p/0"]
    run("crawl", "shop")
    with pytest.raises(CommandError, match="Open findings: 1"):
        run("crawl", "shop", "--fail-on", "error")


def test_a_deleted_product_goes_at_once_and_a_pass_clears_its_rows(make_product, site):
    shared = site.fill(1, "/shared/")
    doomed, kept = make_product("doomed", site.fill(3) + shared), make_product("kept", shared, days="none")
    api.crawl(doomed)
    api.crawl(kept)
    delete_product(doomed)
    assert Result.objects.kept().count() == 1
    api.add_product("doomed")
    run("run_cron")
    assert (Product.objects.count(), Page.objects.count(), Result.objects.count(), Facts.objects.count()) == (
        2,
        1,
        1,
        1,
    )


def test_fetch_soup_obeys_robots_txt(site):
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /")
    with pytest.raises(Refusal, match=r"robots\.txt does not allow it"):
        api.fetch_soup(site.fill(1)[0])


def test_the_shell_imports_the_api(installation):
    api.add_product("shop")
    assert installation.run("shell", "-v0", "-c", "print(set_days('shop', '1-3').days)").stdout == "[1, 2, 3]\n"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KNUGI_TIME_ZONE", "Tokyo"),
        ("KNUGI_ALLOW_NETWORKS", "localhost"),
        ("KNUGI_FETCH_TIMEOUT", "nan"),
        ("KNUGI_DATABASE_URL", "mysql://user:hunter2@127.0.0.1/knugi"),
    ],
)
def test_a_malformed_variable_is_named_in_one_line(installation, name, value):
    done = installation.run("run_cron", **{name: value})
    assert done.returncode and done.stderr.startswith(name) and done.stderr.count("\n") == 1
    assert "hunter2" not in done.stderr


def test_setup_is_asked_for_and_is_safe_to_repeat(tmp_path):
    with Installation(tmp_path / "data", database="") as fresh:
        assert "Run the setup command" in fresh.run("run_cron").stderr
        assert "password" in fresh.run("setup").stdout
        again = fresh.run("setup")
        assert (again.returncode, again.stdout) == (0, "")
        assert fresh.run("run_cron").returncode == 0


def test_every_argument_says_what_it_means():
    assert [row for row in commands().splitlines() if row.replace(" ", "").endswith("`||")] == []
