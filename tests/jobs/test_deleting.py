"""What is asked before something is deleted, and what a deletion leaves."""

import io

import pytest
from playwright.sync_api import expect

from knugi import api
from knugi.messages import Message
from knugi.models import Finding, Notice, Result, Task
from knugi.sources.import_request import ImportRequest, awaits_confirmation
from knugi.sources.syncing import keep_source, start_sync, syncs_of
from tests.support.sites import text

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def tidy(shop):
    return api.create_job("tidy", "", "delete", older_than="1 hour", product=shop)


def test_running_a_deletion_by_hand_asks_first(console, admin_user, knugi, clock, shop, tidy):
    api.crawl(shop)
    clock("06-01 02:00")
    api.crawl(shop)
    console.log_in(admin_user)
    page = console.open(f"/admin/knugi/job/{tidy.pk}/change/")
    expect(page.get_by_text("queries with their reports")).to_be_visible()
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_role("heading", name="Run tidy, and delete for good?")).to_be_visible()
    expect(page.get_by_text("queries with their reports")).to_be_visible()
    assert not tidy.tasks.exists()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Queued")).to_be_visible()
    knugi("run_cron", "--jobs-only")
    assert Result.objects.count() == 2


@pytest.mark.parametrize("way", ["past time", "again", "chain"])
def test_every_way_to_a_deletion_asks_and_an_answer_holds_for_what_was_shown(admin_client, shop, tidy, way):
    leader = api.create_job("leader", "", "crawl", product=shop)
    api.update_job(tidy, after=leader)
    (done,) = api.run_job("tidy")
    address, form = {
        "past time": (f"/admin/jobs/{tidy.pk}/run/", {"at": "2030-05-01"}),
        "again": (f"/admin/tasks/{done.pk}/again/", {}),
        "chain": (f"/admin/jobs/{leader.pk}/run/", {}),
    }[way]
    answer = admin_client.post(address, form).context["answer"]
    api.update_job(tidy, older_than="1 minute")
    answer = admin_client.post(address, form | {"confirmed": answer}).context["answer"]
    assert not Task.objects.live().exists()
    admin_client.post(address, form | {"confirmed": answer})
    assert Task.objects.live().count() == 1


def test_a_count_asks_nothing_and_says_that_it_only_counted(admin_client, knugi, tidy):
    address = admin_client.post(f"/admin/jobs/{tidy.pk}/run/", {"dry_run": ""}).url
    knugi("run_cron", "--jobs-only")
    assert "Only counted" in admin_client.get(address).text
    api.update_job(tidy, dry_run=True)
    assert admin_client.post(f"/admin/jobs/{tidy.pk}/run/").status_code == 302
    knugi("run_cron", "--jobs-only")
    assert "Only counted" in admin_client.get("/admin/knugi/job/").text


def test_the_last_sync_and_a_waiting_preview_outlast_an_age(admin_user, knugi, clock, shop, site, tidy):
    keep_source(shop, site.url("/list.txt"))
    for answer in (text("Gone", 404), text(site.url("/p/0")), text(site.url("/p/0"))):
        site.routes["/list.txt"] = answer
        start_sync(shop)
        knugi("run_cron")
    imports = [
        ImportRequest(shop, io.BytesIO(site.url("/new").encode()), dry_run=dry_run).start(admin_user)
        for dry_run in (True, True, False, False)
    ]
    knugi("run_cron")
    failed, _older, last = syncs_of(shop).order_by("id")
    knugi("sched", "run", "tidy", at="06-01 03:00")
    assert list(syncs_of(shop).order_by("id")) == [failed, last]
    assert (failed.state, last.state) == ("failed", "succeeded")
    left = Task.objects.filter(pk__in=[task.pk for task in imports]).order_by("id")
    assert [awaits_confirmation(task) for task in left] == [True, True, False]


def test_what_alerts_have_yet_to_tell_stays(clock, shop, tidy):
    imports = [Task.objects.create(kind="import", product=shop, state="failed") for _ in range(3)]
    Notice.objects.create(product=shop, task=imports[0], message=Message("Cancelled").dump())
    clock("06-01 03:00")
    api.run_job("tidy")
    assert list(Task.objects.filter(kind="import").order_by("id")) == [imports[0], imports[2]]


def test_findings_stay_however_they_ended(knugi, shop, site, tidy):
    site.routes["/p/0"] = site.routes["/p/1"] = text("Gone", 404)
    api.crawl(shop)
    site.routes["/p/0"] = text("Broken", 500)
    api.crawl(shop)
    before = list(Finding.objects.order_by("id").values())
    assert {"open", "closed"} <= {finding["state"] for finding in before}
    knugi("sched", "run", "tidy", at="06-02 00:00")
    assert Result.objects.count() == 2
    assert list(Finding.objects.order_by("id").values()) == before


def test_deleting_a_product_names_the_jobs_that_ran_after_its_own_and_records_them(
    console, admin_user, knugi, shop, make_product
):
    other = make_product("other")
    api.create_job("leader", "@daily", "crawl", product=shop)
    for name, product in (("own", shop), ("of_other", other), ("of_all", None)):
        api.create_job(name, "", "delete", older_than="1 year", product=product, after="leader")
    console.log_in(admin_user)
    page = console.open(f"/admin/knugi/product/{shop.pk}/delete/")
    assert page.locator(".banner li").all_inner_texts() == ["of_all", "of_other"]
    page.get_by_role("button", name="Delete").click()
    page.wait_for_url("**/product/")
    assert list(api.list_jobs().values_list("name", "after")) == [("of_all", None), ("of_other", None)]
    console.open(f"/admin/knugi/product/{other.pk}/history/")
    expect(page.get_by_text("The job of_other no longer runs after another, whose product")).to_be_visible()


def test_deleting_a_job_names_its_followers_but_not_those_of_other_users(member, shop):
    owner = member("owner")
    leader = api.create_job("leader", "", "crawl", product=shop, owner=owner.user)
    api.create_job("mine", "", "crawl", product=shop, owner=owner.user, after=leader)
    api.create_job("secret", "", "crawl", product=shop, after=leader)
    shown = owner.get(f"/admin/knugi/job/{leader.pk}/delete/").text
    assert ">mine<" in shown and "another user" in shown and "secret" not in shown
