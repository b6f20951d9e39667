import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from knugi import api
from knugi.jobs.editing import create_job
from knugi.jobs.firing import fire_by_hand
from knugi.models import Task
from knugi.models.jobs import Job
from knugi.models.tasks import OUTCOME
from tests.support.remotes import write_connections

JOBS, ACTIVITY = "/admin/knugi/job/", "/admin/knugi/task/"

pytestmark = pytest.mark.usefixtures("clock")  # before anyone logs in, or the session would have expired


def export_form(shop, **values):
    usual = {"name": "ship", "kind": "export", "product": shop.pk, "schedule": "@daily", "result_url": "out.csv"}
    return usual | values


def test_a_job_is_added_run_paused_and_deleted_in_a_browser(console, admin_user, shop, settings):
    console.log_in(admin_user)
    page = console.open(f"{JOBS}add/")
    page.get_by_label("Name").fill("nightly")
    expect(page.get_by_label("Destination")).to_be_hidden()
    page.get_by_label("Most pages").fill("left over from another kind")
    page.get_by_label("Kind").select_option("export")
    page.get_by_label("Destination").fill("{date}.csv")
    page.get_by_label("Schedule", exact=True).fill("61 3 * * *")
    expect(page.locator("#times")).to_contain_text("is not a minute")
    page.get_by_label("Schedule", exact=True).fill("0 0 3 ? * 1")
    expect(page.locator("#times li")).to_have_count(5)
    expect(page.locator("#times li").first).to_have_text("2030-06-03 (Mon) 03:00:00 JST")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    job = Job.objects.get()
    assert (job.paused, job.owner, job.options["result_url"]) == (
        True,
        admin_user,
        f"{settings.DATA_DIR}/exports/{{date}}.csv",
    )
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_text("Queued")).to_be_visible()

    console.open(ACTIVITY).get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Run again").click()
    expect(page.get_by_text("Queued")).to_be_visible()
    console.open(f"{JOBS}{job.pk}/change/").get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    assert list(Task.objects.order_by("id").values_list("state", flat=True)) == ["cancelled", "queued"]


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"result_url": "/etc/cron.d/out.csv"}, "result_url"),
        ({"result_url": "../out.csv"}, "result_url"),
        ({"result_url": "s3://unnamed/out.csv"}, "result_url"),
        ({"kind": "load", "source": "/etc/hosts"}, "source"),
        ({"kind": "load", "source": "exports/../secret.key"}, "source"),
        ({"kind": "load", "source": "~/list.txt"}, "source"),
        ({"kind": "crawl", "limit": "many"}, "limit"),
        ({"schedule": "0 0 30 2 *"}, "schedule"),
        ({"timezone": "Mars/Base"}, "timezone"),
    ],
)
def test_the_form_refuses_what_the_console_may_not_reach(admin_client, shop, values, field):
    answer = admin_client.post(f"{JOBS}add/", export_form(shop, **values))
    assert list(answer.context["form"].errors) == [field] and not Job.objects.exists()


def test_an_operators_path_survives_the_form_but_cannot_be_changed_to_another(admin_client, knugi, shop, tmp_path):
    job = create_job("ship", "@daily", "export", product=shop, result_url=f"{tmp_path}/own.csv", starts_at="2030-07-01")
    url = f"{JOBS}{job.pk}/change/"
    shown = {field.name: field.value() for field in admin_client.get(url).context["form"] if field.value() is not None}
    assert admin_client.post(url, shown | {"result_url": f"{tmp_path}/other.csv"}).context["form"].errors
    assert admin_client.post(url, shown | {"comment": "kept"}).status_code == 302
    assert (Job.objects.get().comment, Job.objects.get().next_at) == ("kept", job.next_at)
    knugi("sched", "run", "ship")
    assert (tmp_path / "own.csv").exists()


def test_staff_cannot_reach_beyond_their_products_and_their_own_jobs(member, shop, make_product, admin_user):
    editor, other = member("editor"), make_product("other")
    theirs = create_job("theirs", "", "crawl", product=shop, owner=admin_user)
    refused = [{"product": ""}, {"product": other.pk}, {"after": theirs.pk}, {"kind": "query", "sql": "SELECT 1"}]
    for values in refused:
        assert list(editor.post(f"{JOBS}add/", export_form(shop, **values)).context["form"].errors) == [
            next(iter(values))
        ]
    editor.post(f"{JOBS}add/", export_form(shop, owner=admin_user.pk))
    assert Job.objects.get(name="ship").owner == editor.user


def test_only_its_owner_and_superusers_see_and_manage_a_job_and_its_tasks(member, shop, knugi, admin_client):
    owner, colleague = member("owner"), member("colleague")
    job = create_job("private_job", "", "export", product=shop, owner=owner.user, result_url="a.csv", confined=True)
    create_job("private_crawl", "", "crawl", product=shop, owner=owner.user, after=job)
    knugi("sched", "run", "private_job")
    task, crawl = Task.objects.order_by("id")
    for url in (JOBS, ACTIVITY, f"{ACTIVITY}export/", f"{JOBS}add/"):
        seen = [b"private_" in client.get(url).getvalue() for client in (owner, admin_client, colleague)]
        assert seen == [True, True, False], url
    for url in (f"{JOBS}{job.pk}/change/", f"{ACTIVITY}{task.pk}/change/", f"/admin/jobs/times/?job={job.pk}"):
        assert (owner.get(url).status_code, colleague.get(url).status_code) == (200, 404)
    actions = [f"/admin/jobs/{job.pk}/{verb}/" for verb in ("run", "pause")]
    for url in (
        *actions,
        f"/admin/tasks/{task.pk}/again/",
        f"/admin/tasks/{crawl.pk}/again/",
        f"{JOBS}{job.pk}/delete/",
    ):
        colleague.post(url, {"post": "yes"})
    assert (Task.objects.count(), Job.objects.filter(paused=False).count()) == (2, 2)
    assert colleague.get(f"{ACTIVITY}{crawl.pk}/change/").url == f"/admin/knugi/run/{crawl.pk}/change/"
    owner.post(f"/admin/tasks/{task.pk}/again/")
    assert Task.objects.latest("id").scheduled_at == task.scheduled_at and Task.objects.count() == 3


def test_a_viewer_reads_their_job_and_changes_nothing(member, shop):
    viewer = member("viewer", "Viewer")
    job = create_job("theirs", "@daily", "crawl", product=shop, owner=viewer.user)
    assert "The next five times" in viewer.get(f"{JOBS}{job.pk}/change/").text
    for url in (f"{JOBS}{job.pk}/change/", f"{JOBS}add/", f"/admin/jobs/{job.pk}/run/", f"/admin/jobs/{job.pk}/pause/"):
        assert viewer.post(url, export_form(shop)).status_code == 403


def test_a_report_is_shown_inert_and_downloaded_by_superusers_only(member, shop, knugi, admin_client):
    create_job("report", "", "query", product=shop, sql="SELECT '<script>x</script>' AS \"<b>\"")
    knugi("sched", "run", "report")
    pk, editor = Task.objects.get().pk, member("editor")
    page = admin_client.get(f"{ACTIVITY}{pk}/change/").text
    assert "&lt;script&gt;x" in page and "<script>x" not in page and "<b>" not in page
    download = f"/admin/tasks/{pk}/report/?format=jsonl"
    assert admin_client.get(download).getvalue() == b'{"<b>": "<script>x</script>"}\n'
    assert (editor.get(download).status_code, editor.get(f"{ACTIVITY}{pk}/change/").status_code) == (403, 404)


def test_activity_filters_all_work_in_a_bounded_number_of_queries(admin_client, shop, django_assert_max_num_queries):
    run = api.crawl("shop")
    for number in range(20):
        fire_by_hand(create_job(f"job_{number}", "*/5 * * * *", "delete", product=shop, older_than="1 year"))
    for url in (ACTIVITY, JOBS):
        with django_assert_max_num_queries(12):
            assert admin_client.get(url).status_code == 200
    assert "Cron has not run" in admin_client.get(JOBS).text
    assert f"/admin/knugi/run/{run.pk}/change/" in admin_client.get(ACTIVITY).text
    job = Job.objects.first().pk
    for filters, count in {"kind__exact=crawl": 1, "state__exact=queued": 20, f"job={job}": 1, "q=job_1": 11}.items():
        assert admin_client.get(f"{ACTIVITY}?{filters}").context["cl"].result_count == count


def test_staff_are_not_told_the_name_of_someone_elses_job_that_theirs_runs_after(member, shop, admin_client):
    editor = member("editor")
    leader = create_job("private_job", "", "crawl", product=shop)
    job = create_job("follower", "", "crawl", product=shop, owner=editor.user, after=leader)
    for url in (JOBS, f"{JOBS}{job.pk}/change/"):
        assert "another user" in editor.get(url).text and "private_job" not in editor.get(url).text
        assert "another user" not in admin_client.get(url).text
    editor.post(f"{JOBS}{job.pk}/change/", {"name": "renamed", "kind": "crawl", "product": shop.pk, "after": leader.pk})
    assert Job.objects.get(name="renamed").after == leader


@pytest.mark.parametrize("start", ["s3://reports/", "s3://bucket/knugi/", "sftp://partner/"])
def test_staff_reach_only_their_products_folder_of_a_connection(member, shop, admin_client, tmp_path, start):
    write_connections(
        tmp_path,
        reports={"type": "s3", "bucket": "bucket", "prefix": "knugi"},
        partner={"type": "sftp", "host": "127.0.0.1", "username": "knugi"},
    )

    def answers(client, path):
        address, job = start + path, {"product": shop.pk}
        posts = [
            (f"{JOBS}add/", job | {"name": "ship", "kind": "export", "result_url": address}),
            (f"{JOBS}add/", job | {"name": "load", "kind": "load", "source": address}),
            (f"/admin/import/?way=address&product_id={shop.pk}", {"source": address}),
            (f"/admin/source/?product_id={shop.pk}", {"address": address, "recheck_days": 30}),
        ]
        got = [client.post(url, data) for url, data in posts]
        Job.objects.all().delete()
        return {"saved" if each.status_code == 302 else f"/product-{shop.pk}/" in each.text and "told" for each in got}

    editor = member("editor")
    for theirs in ("all.csv", f"product-{shop.pk}0/all.csv"):
        assert answers(editor, theirs) == {"told"}
    assert answers(editor, f"product-{shop.pk}/all.csv") == answers(admin_client, "all.csv") == {"saved"}


def test_deleting_a_user_pauses_their_jobs_and_no_others(member, shop, admin_client, knugi):
    leaver = member("leaver").user
    create_job("theirs", "@hourly", "export", product=shop, owner=leaver, result_url="a.csv", confined=True)
    create_job("ours", "@hourly", "export", product=shop, result_url="b.csv", confined=True)
    assert "jobs are paused" in admin_client.get(f"/admin/auth/user/{leaver.pk}/delete/").text
    admin_client.post(f"/admin/auth/user/{leaver.pk}/delete/", {"post": "yes"})
    knugi("run_cron", at="06-02 03:00")
    assert not User.objects.filter(username="leaver").exists()
    assert list(Task.objects.values_list("job_name", flat=True)) == ["ours"]
    assert api.update_job("theirs", paused=False).next_at


def test_a_preview_is_listed_as_one_and_leads_its_owner_back_to_it(knugi, member, shop, site):
    owner, colleague = member("owner"), member("colleague")
    preview = owner.post(f"/admin/import/?product_id={shop.pk}", {"source": site.url("/new")}).url
    knugi("run_cron")
    task = Task.objects.get()
    for address in (ACTIVITY, f"{ACTIVITY}{task.pk}/change/", f"/admin/knugi/product/{shop.pk}/overview/"):
        shown = owner.get(address).text
        assert f"Preview #{task.pk}" in shown and "Nothing added" in shown and f'href="{preview}"' in shown
        assert preview not in colleague.get(address).text
    assert list(Task.objects.values_list(OUTCOME, flat=True)) == [task.outcome] == ["nothing_added"]
    owner.post(preview)
    knugi("run_cron")
    shown = owner.get(f"{ACTIVITY}{task.pk}/change/").text
    assert f"Import #{task.pk}" in shown and "Succeeded" in shown
