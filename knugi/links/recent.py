"""The pages that have been crawled or have left the list since links were last reviewed, and what is new about them."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from django.db.models import OuterRef, QuerySet, Subquery

from knugi.db.bulk import batched
from knugi.links.graph import PageNode, read_pages
from knugi.models import Page, Result


class Recent:
    """The pages of some `results`, and those that are back in the list. Checks of targets count from `since`.

    `list_changes` are the id and the address of each page that has left the list or come back.
    """

    def __init__(
        self, results: QuerySet[Result], since: datetime, list_changes: Iterable[tuple[int, str]] = ()
    ) -> None:
        self.results, self.since, self.list_changes = results, since, dict(list_changes)
        rows = list(results.order_by("pk").values_list("pk", "page"))
        self._first_result = rows[0][0] if rows else 0
        self.pages = list(read_pages(dict.fromkeys(page for _, page in rows) | self.list_changes))
        self.ids = [page.id for page in self.pages]
        # The addresses of those that are in the list no longer.
        self.left = set(self.list_changes.values()).difference(page.url for page in self.pages)

    @property
    def turned(self) -> list[PageNode]:
        """Those that were crawled for the first time, have another verdict than before, or are back."""
        earlier = self.earlier_verdicts
        return [page for page in self.pages if earlier.get(page.id) != page.verdict or page.id in self.list_changes]

    @cached_property
    def earlier_verdicts(self) -> dict[int, str | None]:
        earlier = Result.objects.filter(page=OuterRef("pk"), pk__lt=self._first_result).order_by("-pk")
        pages = Page.objects.values_list("pk", Subquery(earlier.values("verdict")[:1]))
        return {pk: verdict for ids in batched(self.ids) for pk, verdict in pages.filter(pk__in=ids)}
