"""The browser check from end to end: in passes, after a deploy, in a comparison, and without a browser."""

import io

import pytest
from django.core.management import CommandError, call_command

from knugi import api
from knugi.alerts.dispatch import send_alerts
from knugi.browser_checks import thresholds
from knugi.crawl.deploy_hook import call_hook
from knugi.crawl.gate import CrawlGate
from knugi.findings.accepting import accept
from knugi.findings.stakes import stakes
from knugi.findings.wording import describe
from knugi.models import BrowserCheck, Change, Finding, Product, Run, SearchFigures, SpotState, Task
from knugi.operations.doctor import examine
from knugi.templatetags.rendering import screenshots
from knugi.workers.foreground import run_now
from tests.browser_checks.conftest import STYLE, TAG, Lodge
from tests.support.crawling import in_turn
from tests.support.sites import Answer

HIDE = "<style>body{opacity:0}</style><script>reveal()</script>"


@pytest.fixture
def product(chromium, watch, lodge, one_worker, next_pass):
    """It has had its first browser check."""
    made = watch(lodge.urls, browser_check=True, address=lodge.site.origin)
    next_pass()
    return made


def errors():
    return sorted(Finding.objects.open_errors().values_list("code", flat=True))


def gate_of(run):
    return CrawlGate(Run.objects.get(pk=run.pk), "error")


def requests_of_last_check():
    return Task.objects.filter(kind=Task.Kind.BROWSER).latest("pk").done


def test_a_break_is_told_in_the_check_that_sees_the_code_change_and_so_is_its_fix(
    product, lodge, next_pass, receiver, admin_client
):
    next_pass()
    assert requests_of_last_check() == 0

    lodge.add(HIDE, "/room/")
    next_pass()
    send_alerts()

    finding = Finding.objects.open_errors().get()
    assert "Script error: “ReferenceError: reveal is not defined”" in finding.detail
    assert SpotState.objects.get().seen_well_at <= finding.last_good_at
    shots = screenshots(finding)
    assert bytes(shots["before"].image) != bytes(shots["after"].image)
    assert "browser_blank" in str(receiver.take())
    assert "Crawl the whole" not in admin_client.get("/admin/knugi/finding/").text
    product.pages.update(clicks=10)
    SearchFigures.objects.create(product=product, clicks=50)
    assert [each.clicks for each in stakes(Finding.objects.open_errors(), ["product"]).values()] == [40]

    lodge.restore()
    next_pass()
    assert Finding.objects.get(code="browser_blank").state == Finding.State.RESOLVED


def test_a_changed_file_is_seen_within_the_hour_and_an_accept_hides_no_further_break(product, lodge, next_pass):
    lodge.file("/site.css", "")
    next_pass()
    assert errors() == ["browser_styles_lost"] * 2
    (description,) = describe(Finding.objects.open_errors()).values()
    assert str(description.headline) == "2 of 2 sampled pages lost their styles; the site has 5"

    accept(Finding.objects.open_errors())
    lodge.add(HIDE, "/$")
    next_pass()
    assert errors() == ["browser_blank"]

    api.set_schedule(product, browser_check=False)
    assert (errors(), BrowserCheck.objects.count()) == ([], 0)


def test_what_one_visit_alone_shows_and_what_harms_nothing_is_no_error(product, lodge, next_pass):
    sound = lodge.site.routes["/"]
    lodge.add("<script>chat.open(); location = '/room/1'</script>", "/$")
    hidden = type(sound)(sound.body.replace(b"<script>chat", HIDE.encode() + b"<script>throw 1; chat"))
    lodge.site.routes["/"] = in_turn(sound, hidden, sound)
    next_pass(24)

    assert errors() == []
    assert Change.objects.get(field="script_error").after == "ReferenceError: chat is not defined"
    assert len({check.visited_at.date() for check in BrowserCheck.objects.all()}) == 1


def test_one_page_may_lead_on_but_not_a_whole_group(product, lodge, next_pass):
    own = BrowserCheck.objects.exclude(page__group=None).get().page.url.removeprefix(lodge.site.origin)
    lodge.add("<script>location = '/'</script>", own)
    next_pass(24)
    assert (errors(), Change.objects.get(field="refresh").after) == ([], lodge.site.url("/"))

    lodge.add("<script>location.replace('/')</script>", "/room/")
    next_pass(24)
    assert errors() == ["script_moves_on"]


def test_a_tag_that_moves_into_a_script_is_lost_only_when_that_drops_it(product, lodge, next_pass):
    lodge.edit(TAG, "")
    loading = "document.head.append(Object.assign(document.createElement('script'), {src: '/gtag/js?id=G-KUNUGI1234'}))"
    lodge.file("/app.1a.js", loading)
    api.crawl(product)
    next_pass()
    assert not Finding.objects.filter(code="tag_lost").exists()

    lodge.file("/app.1a.js", "void 0")
    next_pass()
    next_pass()
    assert "tag_lost" in errors()


def test_what_another_device_shows_is_no_break(product, lodge, next_pass):
    lodge.add("<style>@media (min-width:900px){body{display:none}}</style>")
    Product.objects.update(device="desktop")
    next_pass()
    assert (errors(), {check.sound["shown"] for check in BrowserCheck.objects.all()}) == ([], {0})


def test_a_quiet_day_keeps_to_its_budget(product, next_pass, monkeypatch):
    monkeypatch.setattr(thresholds, "QUIET_DAY_REQUESTS", 4)
    next_pass(24)
    assert requests_of_last_check() == 4
    next_pass()
    assert requests_of_last_check() == 0


def test_a_deploy_does_not_pass_its_gate(product, lodge):
    lodge.file("/site.css", STYLE, Content_Type="text/plain", X_Content_Type_Options="nosniff")

    run = run_now(lambda: call_hook(product).run, lambda run, worker: gate_of(run).is_pending)

    gate = gate_of(run)
    assert gate.why_failing()
    assert "Refused to apply style" in gate.lines()[0]
    lodge.restore()
    lodge.add(HIDE, "/$")
    with pytest.raises(CommandError):
        call_command("crawl", product.name, "--fail-on", "error", stdout=(printed := io.StringIO()))
    assert "browser_blank" in printed.getvalue()


def test_a_comparison_opens_both_sites(chromium, make_product, lodge, sites):
    product = make_product(urls=lodge.urls, spot_checks=True, browser_check=True)
    (staging := Lodge(sites(2))).add(HIDE, "/room/")

    outcome = api.compare(product, staging.site.origin)

    assert [(cause.code, cause.severity, cause.pages) for cause in outcome.causes] == [("browser_blank", "error", 1)]
    assert (outcome.not_compared, BrowserCheck.objects.count()) == (0, 0)


def test_a_page_that_production_keeps_from_the_browser_passes_no_gate(chromium, make_product, lodge, sites):
    product = make_product(urls=lodge.urls[:1], spot_checks=True, browser_check=True)
    challenge = Answer(status=403, headers={"cf-mitigated": "challenge"})
    lodge.site.routes["/"] = in_turn(lodge.site.routes["/"], challenge)

    outcome = api.compare(product, Lodge(sites(2)).site.origin)

    assert (outcome.verdict(), outcome.not_compared) == ("failed", 1)


def test_without_a_browser_the_rest_works_and_it_is_said_once(
    watch, make_product, lodge, next_pass, settings, admin_client
):
    settings.KNUGI_CHROMIUM = "no-such-browser"
    watch(lodge.urls, browser_check=True)
    make_product("other", spot_checks=True, browser_check=True)
    assert admin_client.get("/admin/").text.count("KNUGI_CHROMIUM names no program") == 1

    lodge.edit("<title>", '<meta name="robots" content="noindex"><title>', "/$")
    next_pass()

    assert errors() == ["became_noindex"]
    assert admin_client.get("/admin/").text.count("go unchecked") == 1
    verdict = dict(examine())["browser"]
    assert (verdict.level, "Install Chromium" in verdict.remedy) == ("warn", True)


def test_a_new_cookie_wall_is_no_fix_of_the_break_behind_it(product, lodge, next_pass):
    lodge.add("<style>.honbun{display:none}</style>", "/room/")
    next_pass()
    assert errors() == ["browser_text_lost"]

    wall = "position:fixed;inset:0;background:white;z-index:9"
    lodge.add(f'<div style="{wall}"><p>We use cookies to count visits.</p><button>Agree</button></div>', "/room/")
    next_pass()
    assert errors() == ["browser_text_lost"]

    lodge.restore()
    next_pass()
    assert Finding.objects.get(code="browser_text_lost").state == Finding.State.RESOLVED
