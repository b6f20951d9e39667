import pytest

from knugi import api
from knugi.crawl.runs import start_run
from knugi.messages import Message
from knugi.models import Notice, Run, Task
from knugi.products import delete_pages
from knugi.sources.syncing import keep_source, start_sync
from knugi.tasks.ending import cancel, finish
from knugi.workers.foreground import run_now
from tests.support.sites import text


def test_a_cancelled_run_counts_what_it_left_as_not_tried(make_product, site):
    run = start_run(make_product(urls=site.fill(30)))
    Task.objects.update(done=7)
    cancel(run)
    assert (run.outcome, run.done, Run.objects.get().postponed) == ("cancelled", 7, 23)


def test_a_run_whose_pages_were_deleted_did_not_crawl_them(make_product, site):
    run = start_run(make_product(urls=site.fill(3)))
    delete_pages(run.product.pages.values_list("pk", flat=True))
    api.run_pass()
    run.refresh_from_db()
    assert (run.outcome, run.postponed) == ("nothing_crawled", 3)


def test_the_notice_of_a_failed_sync_says_what_failed_and_why(make_product, site):
    site.routes["/sitemap.xml"] = text("Oops", 500)
    keep_source(product := make_product(), site.url("/sitemap.xml"))
    run_now(lambda: start_sync(product))
    words = str(Notice.objects.get(cause="failed:import"))
    assert words.startswith("The pages of shop could not be brought up to date with its source. ")
    assert site.url("/sitemap.xml") in words and "The server answered 500." in words


@pytest.mark.parametrize(
    ("fields", "what"),
    [
        ({"kind": "import"}, "URLs could not be imported into shop"),
        ({"kind": "export", "job_name": "nightly"}, "The job nightly failed"),
        (
            {"kind": "purge", "product": None, "options": {"name": "blog"}},
            "The data of the deleted product blog could not be cleared away",
        ),
    ],
)
def test_each_kind_of_failure_has_its_words(make_product, fields, what):
    finish(Task.objects.create(**{"product": make_product()} | fields), "failed", Message("The disk is full."))
    assert str(Notice.objects.get()) == f"{what}. The disk is full."
