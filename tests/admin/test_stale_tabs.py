"""A tab that was opened before someone else's change undoes nothing unseen, and loses nothing that was typed."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import Group, User
from django.db import connection

from knugi import api
from knugi.crawl.deploy_hook import issue_token, product_for
from knugi.jobs.editing import create_job, update_job
from knugi.models import AppSettings, Product, Schedule
from knugi.models.sources import Source
from knugi.products import change_product, change_settings
from knugi.sources.syncing import set_patterns
from knugi.teams.groups import grantable
from tests.admin.tabs import Tab
from tests.history.reading import edit_product

STALE = "this was changed after you opened it"


@pytest.fixture
def product(make_product):
    return make_product(days="1,15")


def editing(client, product):
    return Tab(client, f"/admin/knugi/product/{product.pk}/change/", "[name=name]")


def save_twice(tab, **typed):
    """Returns the page that was shown in between."""
    again = tab.refused(**typed)
    assert again.text.count(STALE) == 1
    assert again.send().status_code == 302
    return again.text


def test_a_removed_member_stays_removed(boss, member, product):
    gone, staying, added, newcomer = (member("Editor", *of).user for of in ([product], [product], [], []))
    tab = editing(boss, product)
    product.members.set([staying, added])
    text = save_twice(tab, name="renamed", members=[gone.pk, staying.pk, newcomer.pk])
    assert f"Added meanwhile: {added}. Removed meanwhile: {gone}." in text
    product.refresh_from_db()
    assert (product.name, set(product.members.all())) == ("renamed", {staying, added, newcomer})


def test_a_deactivated_user_stays_deactivated(boss, member, product):
    user = member("Editor", product).user
    tab = Tab(boss, f"/admin/auth/user/{user.pk}/change/", "[name=email]")
    assert "password-seen" not in tab.values
    User.objects.filter(pk=user.pk).update(is_active=False)
    user.groups.clear()
    user.products.clear()
    assert "from “On” to “Off”" in save_twice(tab, email="a@example.com")
    user.refresh_from_db()
    assert (user.is_active, user.email, user.groups.count(), user.products.count()) == (False, "a@example.com", 0, 0)


def test_a_withdrawn_permission_stays_withdrawn(boss):
    group = Group.objects.create(name="Agency")
    group.permissions.set(grantable()[:1])
    tab = Tab(boss, f"/admin/auth/group/{group.pk}/change/", "[name=name]")
    group.permissions.clear()
    save_twice(tab, name="Partners")
    assert not Group.objects.get(name="Partners").permissions.exists()


def test_runs_stay_off_and_both_peoples_days_count(boss, product):
    tab = Tab(boss, "/admin/schedule/", "[name=days]")
    api.set_schedule(product, enabled=False, days="1,20", priority=2)
    assert "from “Normal” to “Highest”" in save_twice(tab, days=[1, 2, 15], interval_seconds=9)
    assert Schedule.objects.values_list("enabled", "days", "priority", "interval_seconds").get() == (
        (False, [1, 2, 20], 2, 9)
    )


@pytest.mark.parametrize("address", ["/admin/schedule/", "/admin/knugi/appsettings/"])
def test_a_field_that_both_changed_is_replaced_only_once_that_was_shown(boss, address):
    tab = Tab(boss, address, "[name=cron_max_urls_per_run]")
    change_settings(cron_max_urls_per_run=700, share_order="fair")
    again = tab.refused(cron_max_urls_per_run=900)
    assert "from “500” to “700”. Saving again replaces that" in again.text
    assert AppSettings.load().cap == 700
    change_settings(cron_max_urls_per_run=800)
    assert "from “700” to “800”" in save_twice(again)
    assert (AppSettings.load().cap, AppSettings.load().share_order) == (900, "fair")


def test_the_same_change_twice_is_no_conflict(boss):
    tab = Tab(boss, "/admin/schedule/", "[name=cron_max_urls_per_run]")
    api.set_cap(700)
    assert tab.send(cron_max_urls_per_run=700).status_code == 302


def test_new_patterns_stay(boss, product):
    set_patterns(product, exclude="/a/\n/b/")
    tab = Tab(boss, "/admin/source/", "[name=exclude]")
    set_patterns(product, exclude="/a/\n/<c>/")
    assert "/&lt;c&gt;/”" in save_twice(tab, include="/items/")
    assert Source.objects.values_list("include", "exclude").get() == ("/items/", "/a/\n/<c>/")


def test_a_job_that_only_counts_goes_on_counting(boss, product):
    job = create_job(name="tidy", kind="delete", schedule="", older_than="90 days")
    tab = Tab(boss, f"/admin/knugi/job/{job.pk}/change/", "[name=comment]")
    update_job(job, dry_run=True, product=product)
    save_twice(tab, comment="Monthly")
    job.refresh_from_db()
    assert (job.options["dry_run"], job.product, job.comment) == (True, product, "Monthly")


def test_watched_fields_keep_both_peoples_changes(boss, product):
    rows = product.watched_fields
    deleted, wanted, changed = (rows.create(name=name, selector="h1") for name in "abc")
    tab = editing(boss, product)
    rows.filter(pk__in=[deleted.pk, wanted.pk]).delete()
    rows.filter(pk=changed.pk).update(selector="h2")
    rows.create(name="theirs", selector="p")
    typed = {"1-selector": "b", "2-attribute": "id", "3-name": "mine", "3-selector": "i"}
    text = save_twice(tab, **{f"watched_fields-{name}": value for name, value in typed.items()})
    assert text.count("This was deleted meanwhile.") == 1
    assert set(rows.values_list("name", "selector", "attribute")) == {
        ("b", "b", ""),
        ("c", "h2", "id"),
        ("theirs", "p", ""),
        ("mine", "i", ""),
    }


def test_a_watched_field_that_was_changed_is_not_deleted_unseen(boss, product):
    product.watched_fields.create(name="price", selector="h1")
    tab = editing(boss, product)
    product.watched_fields.update(selector=".price")
    assert "from “h1” to “.price”" in save_twice(tab, **{"watched_fields-0-DELETE": "on"})
    assert not product.watched_fields.exists()


def test_of_simultaneous_saves_only_one_goes_through(member, product):
    tabs = [Tab(member("Editor", product), "/admin/source/", "[name=exclude]") for _ in range(4)]
    together = Barrier(len(tabs))

    def save(number):
        together.wait()
        try:
            return tabs[number].send(exclude=f"/{number}/").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(tabs)) as pool:
        statuses = list(pool.map(save, range(len(tabs))))
    assert sorted(statuses) == [200, 200, 200, 302]
    assert Source.objects.get().exclude == f"/{statuses.index(302)}/"


def test_making_a_first_token_replaces_none_that_was_made_meanwhile(boss, product):
    tab = Tab(boss, "/admin/alerts/", "[value=issue]")
    token = issue_token(product)
    assert "A token was made after" in boss.get(tab.send(action="issue")["Location"]).text
    assert product_for(product.pk, token) == product


def test_a_damaged_form_is_a_bad_request(boss, product):
    assert editing(boss, product).send(**{"name-seen": "x"}).status_code == 400


def test_a_script_keeps_the_settings_that_it_does_not_name(boss, product):
    product.client = "Maple"  # as a member names it, unconfirmed
    change_product(product, browser_check=True, ask_as_googlebot=True)
    job = create_job("tidy", "@daily", "delete", product=product, older_than="90 days", ended_findings=True)
    days = {"action": "schedule", "enabled": "on", "days": 4, "interval_seconds": 0}
    tidy = {"name": "tidy", "kind": "delete", "product": product.pk, "schedule": "@daily", "older_than": "30 days"}
    schedule, jobs = f"/admin/schedule/?product_id={product.pk}", f"/admin/knugi/job/{job.pk}/change/"

    def stored():
        job.refresh_from_db()
        row = Schedule.objects.get(product=product)
        return row.product.client, row.browser_check, row.ask_as_googlebot, "ended_findings" in job.options

    edit_product(boss, product, name="renamed")
    assert [boss.post(schedule, days).status_code, boss.post(jobs, tidy).status_code] == [302, 302]
    assert stored() == ("Maple", True, True, True)
    assert Product.objects.unconfirmed().exists()

    edit_product(boss, product, client="")
    boss.post(schedule, days | {"browser_check": "false"})
    boss.post(jobs, tidy | {"ended_findings": "false"})
    assert stored() == ("", False, True, False)

    # A browser leaves out an unticked box too, but sends what the box showed.
    shown = boss.get(schedule).context["schedule_form"]["ask_as_googlebot"].seen_input()
    boss.post(schedule, days | {"ask_as_googlebot-seen": BeautifulSoup(shown, "html.parser").input["value"]})
    assert stored() == ("", False, False, False)
