"""Which results may be deleted."""

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from knugi.models import Result
from knugi.models.pages import GOOD_ANSWER
from knugi.models.tasks import LIVE


def superseded(results: QuerySet[Result]) -> QuerySet[Result]:
    """All but a page's latest result, its latest answer, its latest 2xx and the one whose facts it is compared with."""
    later = Result.objects.filter(page=OuterRef("page"), pk__gt=OuterRef("pk"))
    baseline = Q(facts__isnull=False, page__facts__isnull=False, facts=F("page__facts"))
    return results.exclude(run__state__in=LIVE).filter(
        Exists(later),
        Q(status=None) | Exists(later.exclude(status=None)),
        ~GOOD_ANSWER | Exists(later.filter(GOOD_ANSWER)),
        ~baseline | Exists(later.filter(facts=OuterRef("facts"))),
    )
