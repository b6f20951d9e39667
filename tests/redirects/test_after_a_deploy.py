"""The gate after a deploy, by the hook and by the command."""

import io

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from knugi import api
from knugi.crawl.deploy_hook import issue_token
from knugi.findings.accepting import accept
from knugi.models import Task
from knugi.products import change_settings
from knugi.tasks.ending import cancel
from tests.support.sites import Answer, redirect, text

CHALLENGE = Answer(status=403, headers={"cf-mitigated": "challenge"})


class Hook:
    def __init__(self, product):
        self._client = Client(headers={"Authorization": f"Bearer {issue_token(product)}"})
        self._address = f"/hooks/deploy/{product.pk}"

    def call(self, **body):
        return self._client.post(self._address, body, "application/json").json()["run"]

    def poll(self, task):
        return self._client.get(f"{self._address}/tasks/{task}")


@pytest.fixture
def hook(site, shop):
    api.set_days(shop, "none")
    api.add_urls(shop, [site.url("/p/0"), site.url("/p/1")])
    return Hook(shop)


@pytest.fixture(params=["hook", "command"])
def deploy(request, hook):
    """Gives whether the gate was passed, and what it said."""

    def by_hook():
        run = hook.call()
        api.run_pass()
        answer = hook.poll(run).json()
        return {"passed": True, "failed": False}[answer["verdict"]], answer["text"]

    def by_command():
        try:
            call_command("crawl", "shop", "--fail-on", "error", stdout=(out := io.StringIO()))
        except CommandError as error:
            return False, f"{out.getvalue()}{error}"
        return True, out.getvalue()

    return by_hook if request.param == "hook" else by_command


def test_a_deploy_that_loses_kept_redirects_fails(site, check, deploy):
    check(keep=True)
    assert deploy()[0]
    del site.routes["/old/1"]
    passed, said = deploy()
    assert not passed and f"error redirect_not_found {site.url('/old/1')}" in said


def test_redirects_that_could_not_be_seen_fail_whatever_their_severity(site, sites, shop, check, deploy):
    old = sites(2)
    old.routes["/a"] = redirect(site.url("/p/0"), 301)
    check(f"{old.url('/a')},/p/0", "/old/1,/p/1", keep=True)
    sound, site.routes["/old/1"] = site.routes["/old/1"], CHALLENGE
    passed, said = deploy()
    assert not passed and "warning redirect_unchecked" in said

    site.routes["/old/1"], old.routes["/robots.txt"] = sound, text("", 503)
    assert not deploy()[0]
    accept(shop.findings.filter(code="redirect_host_down"))
    passed, said = deploy()
    assert not passed and "could not be checked: 1" in said


def test_a_page_that_knugi_alone_is_barred_from_fails_until_that_is_accepted(site, shop, deploy):
    site.routes["/robots.txt"] = text("User-agent: Knugi\nDisallow: /p/1")
    passed, said = deploy()
    assert not passed and "warning knugi_blocked" in said
    accept(shop.findings.filter(code="knugi_blocked"))
    assert deploy()[0]


def test_a_challenge_fails_even_when_it_is_accepted(site, shop, deploy):
    site.routes["/p/1"] = CHALLENGE
    assert not deploy()[0]
    accept(shop.findings.filter(code="host_challenged"))
    passed, said = deploy()
    assert not passed and "challenge: 1" in said


def test_the_verdict_waits_for_the_map_and_follows_a_later_deploys_check(hook, check):
    check(keep=True)
    run = hook.call()
    Task.objects.filter(pk=run).update(state="succeeded")
    assert hook.poll(run).json()["verdict"] == "pending"
    hook.call(urls=["/p/0"])
    (latest,) = Task.objects.live().filter(kind="redirects")
    assert (hook.poll(run).json()["verdict"], latest.options["limit"]) == ("pending", 500)
    assert hook.poll(latest.pk).status_code == 404
    cancel(latest)
    answer = hook.poll(run).json()
    assert (answer["verdict"], answer["text"]) == ("failed", "The redirect map was not checked. It was cancelled.")


def test_a_deploy_checks_rows_up_to_the_cap_and_says_so(hook, check):
    check(keep=True)
    change_settings(cron_max_urls_per_run=2)
    run = hook.call()
    api.run_pass()
    assert hook.poll(run).json()["text"] == "After a deploy, 2 of the map’s 3 rows are checked."


def test_keeping_a_map_that_nothing_will_check_warns(hook, map_file, capsys):
    call_command("redirects", "shop", str(map_file()), "--keep")
    assert "Nothing checks this map" in capsys.readouterr().err
