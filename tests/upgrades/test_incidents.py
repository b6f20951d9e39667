import pytest

from knugi.models import Finding, IncidentState, Page, Product
from knugi.monthly_report.document import make_report


def test_every_error_and_warning_has_its_incident(release):
    graded = Finding.objects.exclude(severity="notice")
    assert graded.exists() and not graded.filter(incident__states=None).exists()


@pytest.mark.releases(first="0.2.0")
def test_a_month_from_before_the_upgrade_outlasts_its_pages(release):
    store = Product.objects.get(name="store")
    month = IncidentState.objects.filter(incident__product=store, fixed__gt=0).earliest("month").month
    Page.objects.filter(product=store).delete()
    assert "2 incidents" in make_report(store, month, "en").summary[1]
