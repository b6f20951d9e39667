"""A delete job that is told to take ended findings."""

from datetime import date

import pytest

from knugi import api
from knugi.models import Finding
from knugi.models.findings import Alerting
from knugi.monthly_report.document import make_report
from tests.support.months import story  # noqa: F401

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def product(story):  # noqa: F811
    """Two pages broke in June, and were fixed. Two broke in July, and one of those still is."""
    for time, broken in (("06-01", ()), ("06-10", (0, 1)), ("06-12", ()), ("07-10", (2, 3)), ("07-12", (3,))):
        story.crawl(f"{time} 03:00", noindex=broken)
    story.at("09-01 03:00")
    Finding.objects.exclude(resolved_at=None).update(alerting=Alerting.OVER)
    return story.product


def left(product):
    return sorted(each.url[-1] for each in product.findings.filter(code="became_noindex"))


def test_they_go_only_when_asked_for_and_the_reports_stay(product):
    def reports():
        return [make_report(product, date(2030, month, 1), "en").html for month in (6, 7, 8)]

    before = reports()
    api.create_job("tidy", "", "delete", older_than="1 day")
    api.run_job("tidy")
    api.update_job("tidy", ended_findings=True, dry_run=True)
    (counted,) = api.run_job("tidy")
    assert left(product) == ["0", "1", "2", "3"]

    api.update_job("tidy", dry_run=False)
    (done,) = api.run_job("tidy")
    assert left(product) == ["2", "3"]
    assert reports() == before
    for task in (counted, done):
        assert "Findings that ended in that time: 2." in map(str, task.lines.all())


def test_a_month_whose_report_was_never_opened_keeps_its_incident(product):
    api.create_job("tidy", "", "delete", older_than="1 day", ended_findings=True)
    api.run_job("tidy")
    assert left(product) == ["2", "3"]
    assert product.incidents.get(found_at__month=6, code="became_noindex").states.get().fixed == 2


@pytest.mark.parametrize("options", [{"older_than": "82 days"}, {"since": "2030-06-13"}])
def test_the_time_of_their_end_counts(product, options):
    api.create_job("tidy", "", "delete", ended_findings=True, **options)
    api.run_job("tidy")
    assert left(product) == ["0", "1", "2", "3"]


def test_a_fix_that_is_yet_to_be_told_stays(product):
    product.findings.filter(page__url__endswith="/0").update(alerting=Alerting.KNOWN)
    api.create_job("tidy", "", "delete", older_than="1 day", ended_findings=True)
    api.run_job("tidy")
    assert left(product) == ["0", "2", "3"]
