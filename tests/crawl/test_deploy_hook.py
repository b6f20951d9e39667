import io

import pytest
from django.core.management import call_command
from django.test import Client

from knugi.crawl.deploy_hook import issue_token
from knugi.models import Run
from knugi.models.api_access import DeployHook
from knugi.products import change_product, change_settings, delete_product
from knugi.workers.cron_pass import make_pass


@pytest.fixture
def product(site, make_product):
    return make_product("shop", site.fill(5), days="none")


@pytest.fixture
def call(product):
    own = issue_token(product)

    def call(body="", token=own):
        client, headers = Client(enforce_csrf_checks=True), {"Authorization": f"Bearer {token}"}
        return client.post(f"/hooks/deploy/{product.pk}", body, "application/json", headers=headers)

    return call


def test_a_call_crawls_at_most_the_cap(call, site):
    change_settings(cron_max_urls_per_run=3)
    answer = call()
    run = Run.objects.get(trigger="hook")
    assert (answer.status_code, answer.json()) == (202, {"run": run.pk, "pages": 3, "joined": False, "ignored": []})
    assert call({"state": "ready"}).json() == {"run": run.pk, "pages": 3, "joined": True, "ignored": []}
    make_pass(io.StringIO())
    assert [hit.path for hit in site.hits()] == ["/p/0", "/p/1", "/p/2"]


def test_only_the_products_own_pages_can_be_named(call, site, product, make_product):
    make_product("other", [site.url("/other")], days="none")
    change_product(product, address=site.origin)
    strangers = [site.url("/other"), "javascript:1", "\x00\ud800"]
    answer = call({"urls": [site.url("/p/1#top"), "/p/1", "/p/4", *strangers]}).json()
    assert (answer["pages"], answer["ignored"]) == (2, strangers)
    assert call({"urls": strangers}).status_code == 400
    make_pass(io.StringIO())
    assert [hit.path for hit in site.hits()] == ["/p/1", "/p/4"]


def test_a_path_is_found_in_a_product_that_has_no_site_address(call, product):
    answer = call({"urls": ["/p/3"]}).json()
    assert (product.address, answer["pages"], answer["ignored"]) == ("", 1, [])


def test_calls_join_a_run_only_until_it_starts(call, site):
    first = call({"urls": [site.url("/p/0")]}).json()
    second = call({"urls": [site.url("/p/0"), site.url("/p/1")]}).json()
    assert (second["run"], second["pages"]) == (first["run"], 2)
    Run.objects.update(state="running")
    third = call({"urls": [site.url("/p/0")]}).json()
    assert (third["run"] != first["run"], third["joined"]) == (True, False)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("urls=1", 400),
        ("[]", 400),
        (b"\xff\xfe\xfd", 400),
        ("[" * 100_000, 400),
        ({"urls": "http://example.com/"}, 400),
        ({"urls": [1]}, 400),
        ({"urls": ["x"] * 10_001}, 400),
        (" " * (1024 * 1024 + 1), 413),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_body_gets_its_reason_and_starts_nothing(call, body, status):
    answer = call(body)
    assert (answer.status_code, list(answer.json())) == (status, ["error"])
    assert not Run.objects.exists()


def test_only_the_present_token_of_that_product_is_taken(call, product, make_product, capsys, client):
    stored = DeployHook.objects.get().token_hash
    for token in ("", "é", stored, issue_token(make_product("other"))):
        assert call(token=token).status_code == 401
    assert client.get(f"/hooks/deploy/{product.pk}/").status_code == 405

    call_command("hook", "create", "shop")
    token = capsys.readouterr().out.strip()
    assert token not in str(DeployHook.objects.values())
    assert call().status_code == 401
    assert not Run.objects.exists()
    assert call(token=token).status_code == 202
    call_command("hook", "revoke", "shop")
    assert call(token=token).status_code == 401


def test_a_deleted_products_token_is_dead(call, product):
    delete_product(product)
    assert call().status_code == 401
