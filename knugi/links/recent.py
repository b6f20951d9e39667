"""The pages that have been crawled since links were last reviewed, and what is new about them."""

from datetime import datetime
from functools import cached_property

from django.db.models import OuterRef, QuerySet, Subquery

from knugi.db.bulk import batched
from knugi.links.graph import PageNode, read_pages
from knugi.models import Page, Result


class Recent:
    """The pages of some `results`. Checks of targets count from the moment `since`."""

    def __init__(self, results: QuerySet[Result], since: datetime) -> None:
        self.results, self.since = results, since
        rows = list(results.order_by("pk").values_list("pk", "page"))
        self._first_result = rows[0][0] if rows else 0
        self.pages = list(read_pages(dict.fromkeys(page for _, page in rows)))
        self.ids = [page.id for page in self.pages]

    @property
    def turned(self) -> list[PageNode]:
        """Those that were crawled for the first time, or have another verdict than before."""
        return [page for page in self.pages if self.earlier_verdicts.get(page.id) != page.verdict]

    @cached_property
    def earlier_verdicts(self) -> dict[int, str | None]:
        earlier = Result.objects.filter(page=OuterRef("pk"), pk__lt=self._first_result).order_by("-pk")
        pages = Page.objects.values_list("pk", Subquery(earlier.values("verdict")[:1]))
        return {pk: verdict for ids in batched(self.ids) for pk, verdict in pages.filter(pk__in=ids)}
