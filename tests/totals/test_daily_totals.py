from datetime import date

from django.utils import timezone

from knugi import api
from knugi.models import DailyTotal, Task
from knugi.totals.days import daily_totals


def june(story):
    rows = daily_totals(story.product, date(2030, 6, 1), date(2030, 6, 30), timezone.now())
    return {row.day.day: (row.indexable, row.errors, row.checks) for row in rows}


def break_and_mend(story):
    story.crawl("06-02 00:10")
    story.crawl("06-03 23:50", noindex=(1, 2))
    story.crawl("06-05 09:00")
    story.at("06-07 09:00")


DAYS = {2: (4, 0, 4), 3: (2, 2, 4), 4: (2, 2, 0), 5: (4, 0, 4), 6: (4, 0, 0), 7: (4, 0, 0)}


def test_totals_outlast_a_delete_job_that_comes_before_any_pass(story):
    break_and_mend(story)
    assert june(story) == DAYS
    story.delete_results()
    assert story.product.results.count() == 4
    assert june(story) == DAYS


def test_a_pass_works_out_the_days_from_before_totals_were_kept(story):
    break_and_mend(story)
    DailyTotal.objects.all().delete()
    api.run_pass()
    assert DailyTotal.objects.filter(is_final=True, rich_results__isnull=True).count() == 5
    assert june(story) == DAYS


def test_days_whose_results_were_deleted_before_then_stay_unknown(story):
    break_and_mend(story)
    story.delete_results()
    DailyTotal.objects.all().delete()
    story.at("06-08 09:00")
    unknown = {3: (None, 2, None), 4: (None, 2, None), 5: (None, 0, None)}
    assert june(story) == unknown | {6: (4, 0, None), 7: (4, 0, 0), 8: (4, 0, 0)}


def test_spot_checks_are_counted_apart_and_rich_results_by_type(story):
    recipe = '<script type="application/ld+json">{"@context":"https://schema.org","@type":"Recipe","name":"a"}</script>'
    story.crawl("06-02 09:00", head=recipe)
    Task.objects.filter(pk=story.crawl("06-02 10:00", noindex=[0], head=recipe).pk).update(trigger="spot")
    story.at("06-03 09:00")
    api.run_pass()
    row = DailyTotal.objects.get(is_final=True)
    assert (row.pages, row.checks, row.spot_checks, row.rich_results) == (4, 8, 4, {"Recipe": [3, 3]})
