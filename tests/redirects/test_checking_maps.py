import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from knugi import api
from knugi.messages import Refusal
from knugi.models import Finding, Product, Task
from knugi.models.redirects import RedirectMap
from knugi.redirects.maps import RECENT_MAPS, add_map
from knugi.tasks.ending import cancel
from tests.support.crawling import gaps, hang_up, in_turn
from tests.support.sites import Answer, html, redirect, text

CHALLENGE = Answer(status=403, headers={"cf-mitigated": "challenge"})


def test_each_fault_is_named(site, check):
    site.routes |= {
        "/": html("Home"),
        "/hop": redirect("/p/0", 301),
        "/round": redirect("/loop", 301),
        "/hidden": html(head='<meta name="robots" content="noindex">'),
        "/copy": html(head='<link rel="canonical" href="/p/1">'),
        "/soft": html("Page not found"),
        "/barred": html(),
        "/robots.txt": text("User-agent: Googlebot\nDisallow: /barred\nDisallow: /unknown-to-google"),
    }
    cases = {
        "/fine": (redirect(site.url("/p/0#top"), 308), "/p/0", ""),
        "/stays": (html(), "/p/0", "redirect_missing"),
        "/gone": (text("", 410), "/p/0", "redirect_not_found"),
        "/fails": (text("", 500), "/p/0", "redirect_error"),
        "/mute": (hang_up, "/p/0", "redirect_error"),
        "/for-now": (redirect("/p/0", 302), "/p/0", "redirect_temporary"),
        "/chain": (redirect("/hop", 301), "/p/0", "redirect_hops"),
        "/moves-on": (redirect("/hop", 301), "/hop", "redirect_hops"),
        "/loop": (redirect("/round", 301), "/p/0", "redirect_loop"),
        "/wrong": (redirect("/p/1", 301), "/p/0", "redirect_wrong_target"),
        "/home": (redirect("/", 301), "/p/0", "redirect_front_page"),
        "/top": (redirect("/index.htm", 301), "/p/0", "redirect_front_page"),
        "/index.php": (redirect("/", 301), "/", ""),
        "/unknown-to-google": (redirect("/p/0", 301), "/p/0", "redirect_blocked"),
    }
    for target in ("/hidden", "/copy", "/soft", "/barred", "/absent"):
        cases[f"/to{target}"] = (redirect(target, 301), target, "redirect_target_unindexable")
    site.routes |= {old: answer for old, (answer, _, _) in cases.items()}
    rows = check(*(f"{old},{new}" for old, (_, new, _) in cases.items()))
    assert [(row.fault, row.ok) for row in rows] == [(fault, not fault) for _, _, fault in cases.values()]
    assert all(row.detail for row in rows if not row.ok)
    assert [hit.path for hit in site.hits()].count("/p/0") == 1
    assert not Finding.objects.exists()


def test_an_address_that_the_map_keeps_must_answer_itself(site, check):
    site.routes["/hidden"] = html(head='<meta name="robots" content="noindex">')
    rows = check(*(f"{path},{path}" for path in ("/p/0", "/hidden", "/absent", "/old/1")))
    assert [row.fault for row in rows] == [
        "",
        "redirect_target_unindexable",
        "redirect_not_found",
        "redirect_wrong_target",
    ]


def test_what_could_not_be_seen_is_not_ok(site, sites, check):
    down = sites(2)
    down.routes["/robots.txt"] = text("", 503)
    site.routes |= {"/old/0": CHALLENGE, "/p/1": CHALLENGE}
    site.routes["/robots.txt"] = text("User-agent: Knugi\nDisallow: /old/2")
    rows = check(*(f"/old/{n},/p/{n}" for n in range(3)), f"{down.url('/a')},/p/0", f"{down.url('/b')},/p/0")
    assert [row.fault for row in rows] == ["redirect_unchecked"] * 3 + ["redirect_host_down"] * 2
    assert "/old/2" not in [hit.path for hit in site.hits()]
    assert len(down.log) == 1


def test_the_guard_holds(site, check, settings):
    settings.KNUGI_ALLOW_NETWORKS = []
    assert {row.fault for row in check()} == {"redirect_unchecked"}
    assert site.log == []


def test_the_secret_stays_off_an_old_host(site, sites, shop, check):
    old = sites(2)
    old.routes["/a"] = redirect(site.url("/p/0"), 301)
    Product.objects.update(secret_kind="header", secret_name="X-Key", secret_value="s3cret")
    assert check(f"{old.url('/a')},/p/0")[0].ok
    assert {hit.headers["X-Key"] for hit in old.log} == {None}
    assert {hit.headers["X-Key"] for hit in site.log} == {"s3cret"}


def test_the_interval_and_the_retries_hold(site, shop, check):
    api.set_schedule(shop, interval_seconds=1, retries=1)
    site.routes["/old/0"] = in_turn(text("", 502), redirect("/p/0", 301))
    assert check("/old/0,/p/0")[0].ok
    # Asking whether the host is up belongs to the turn of the address that failed.
    assert min(gaps([hit for hit in site.log if hit.path != "/robots.txt"])) > 0.9


def test_a_cancelled_check_stops_and_leaves_rows_that_are_not_ok(site, shop, check):
    def cancelling(request):
        cancel(Task.objects.get())
        connection.close()
        return redirect("/p/0", 301)

    api.set_schedule(shop, interval_seconds=1)
    site.routes["/old/0"] = cancelling
    with pytest.raises(Refusal, match="cancelled"):
        check()
    assert "/old/2" not in [hit.path for hit in site.hits()]
    assert not RedirectMap.objects.get().rows.last().ok


def test_the_command_prints_the_result_and_gates(site, shop, map_file):
    def run(*options):
        call_command("redirects", "shop", *options, str(map_file()), stdout=(out := StringIO()))
        return out.getvalue()

    assert run("--fail-on", "error") == "3 of 3 rows are right\n"
    site.routes["/old/1"] = redirect("/p/1")
    assert "error redirect_temporary: A redirect is temporary (1)\n  line 2: " in run()
    rows = [(row["from"], row["to"], row["ok"]) for row in json.loads(run("--json"))]
    assert rows == [(site.url(f"/old/{n}"), site.url(f"/p/{n}"), n != 1) for n in range(3)]
    for answer in (redirect("/p/1"), CHALLENGE):
        site.routes["/old/1"] = answer
        with pytest.raises(CommandError, match="could not be checked: 1"):
            run("--fail-on", "error")


def test_only_the_kept_map_and_the_latest_stay(shop, check):
    check(keep=True)
    for number in range(RECENT_MAPS + 2):
        add_map(shop, str(number), b"/a,/b")
    assert [each.name for each in RedirectMap.objects.order_by("pk")] == ["map.csv", *"23456"]
