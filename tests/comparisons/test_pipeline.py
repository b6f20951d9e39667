import os
import re
import shutil
import subprocess

import pytest
from django.test import Client

from knugi import api
from knugi.comparisons.starting import MOST_AT_ONCE, start_comparison
from knugi.crawl.deploy_hook import issue_token
from knugi.models import Task
from knugi.workers.foreground import working
from tests.support.installation import ROOT
from tests.support.needs import need


@pytest.fixture
def script(shop, staging, live_server):
    """Runs the manual's script, while this process does the work that it asks for."""
    need(shutil.which("curl") and shutil.which("jq"), "curl and jq")
    (source,) = re.findall(
        r"```sh\n(#!/bin/sh.*?)```", (ROOT / "docs/reference/releases.md").read_text("utf-8"), re.DOTALL
    )
    env = {"KNUGI_HOOK": f"{live_server.url}/hooks/deploy/{shop.pk}", "KNUGI_TOKEN": issue_token(shop)}
    env["PATH"] = os.environ["PATH"]

    def run(*arguments):
        command = ["sh", "-c", source, "gate", *arguments]
        with (
            subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process,
            working(adopts=True) as worker,
        ):
            worker.run_until(lambda: process.poll() is not None)
            return process.returncode, process.stdout.read()

    return run


def test_the_manuals_script_gates_on_a_comparison(shop, staging, script):
    status, output = script(staging.root)
    assert status and "not among the product’s staging hosts" in output.encode().decode("unicode_escape")
    assert staging.site.log == []

    api.set_staging(shop, hosts=[staging.root])
    status, output = script(staging.root)
    assert status == 0 and "Nothing would break." in output
    staging.edit("/bread/", '"price": 400', '"price": 0')
    status, output = script(staging.root)
    assert status and "now have a price of zero" in output


def test_the_manuals_script_gates_on_a_crawl(live, script):
    assert script()[0] == 0
    del live.pages["/about"]
    status, output = script()
    assert status and f"error http_error {live.root}/about" in output


def test_a_token_reads_only_what_its_hook_started(shop, staging, make_product):
    other = make_product("other", [staging.root])
    client, hook = Client(headers={"Authorization": f"Bearer {issue_token(shop)}"}), f"/hooks/deploy/{shop.pk}"
    for product in (shop, other):
        api.set_staging(product, hosts=[staging.root])
    body = {"address": staging.root, "ignore_robots": True}
    own = client.post(f"{hook}/compare", body, "application/json").json()["task"]
    assert not Task.objects.get(pk=own).options["ignore_robots"]
    assert client.get(f"{hook}/tasks/{own}").json()["verdict"] == "pending"
    assert client.get(f"{hook}/tasks/{own}?fail_on=never").status_code == 400
    assert Client().get(f"{hook}/tasks/{own}").status_code == 401
    by_hand, foreign = start_comparison(shop, staging.root), start_comparison(other, staging.root, trigger="hook")
    assert {client.get(f"{hook}/tasks/{task.pk}").status_code for task in (by_hand, foreign)} == {404}
    assert client.get(f"/hooks/deploy/{other.pk}/tasks/{foreign.pk}").status_code == 401


def test_bad_calls_and_too_many_are_refused(shop, staging):
    api.set_staging(shop, hosts=[staging.root])
    client = Client(headers={"Authorization": f"Bearer {issue_token(shop)}"})

    def status(body):
        return client.post(f"/hooks/deploy/{shop.pk}/compare", body, "application/json").status_code

    limits = [{"address": staging.root, "limit": limit} for limit in (-1, "5", True, 1.5)]
    assert {status(body) for body in ("[", {}, {"address": 1}, {"address": "ftp://x"}, *limits)} == {400}
    assert [status({"address": staging.root}) for _ in range(MOST_AT_ONCE + 1)] == [202] * MOST_AT_ONCE + [429]
