"""Checking rows of a map on the site, and storing how they stand."""

from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes.redirects import CONFLICT, NOT_SEEN
from knugi.db.bulk import update_rows
from knugi.findings.confirm import SecondLook
from knugi.hosts.pacing import Pace
from knugi.hosts.polite import PoliteFetcher
from knugi.links.checking import has_pages_on
from knugi.models.redirects import RedirectMap, RedirectRow
from knugi.net.urls import host_of, origin_of
from knugi.redirects.answers import Answers
from knugi.redirects.judging import judge
from knugi.redirects.map_findings import record_hosts, record_rows

# When an address fails, so many others are asked before their host is taken to be at fault.
_OTHER_ADDRESSES = 3


class RowChecker:
    def __init__(self, redirect_map: RedirectMap, fetcher: PoliteFetcher, pace: Pace) -> None:
        self._map = redirect_map
        self._pace = pace
        self._answers = Answers(fetcher, pace, self._others_than)
        self._second_look = SecondLook(redirect_map.product, fetcher.retries)
        self._unsaved: list[RedirectRow] = []
        self._unsaved_hosts: dict[str, Problem] = {}

    def check(self, row: RedirectRow) -> Problem | None:
        """Returns the problem of a host that kept the row from being seen. A result that the row had then stays."""
        problem = Problem(row.fault, row.key, row.values) if row.fault == CONFLICT else self._fault_of(row)
        of_host = problem if problem and problem.key else None
        if of_host:
            self._unsaved_hosts[of_host.key] = of_host
        if not (of_host and row.checked_at):
            row.fault, row.key, row.values = problem or ("", "", {})
            row.checked_at = timezone.now()
            if row.ok:
                row.good_at = row.checked_at
            self._unsaved.append(row)
        return of_host

    def save(self) -> None:
        """Call it inside `exclusive()`."""
        update_rows(self._unsaved, ["fault", "key", "values", "checked_at", "good_at"])
        if RedirectMap.objects.filter(pk=self._map.pk, is_kept=True).exists():
            record_hosts(self._map, self._unsaved_hosts.values(), self._answers.answering)
            record_rows(self._map.product, [row for row in self._unsaved if not row.key])
        self._unsaved, self._unsaved_hosts = [], {}

    def _fault_of(self, row: RedirectRow) -> Problem | None:
        def if_stopped(problem: Problem | None) -> list[Problem]:
            return [problem] if problem and row.good_at and problem.code not in (row.fault, *NOT_SEEN) else []

        site = self._map.product.address
        return self._second_look.settle(
            judge(row.old, row.new, site, self._answers.ask),
            lambda: judge(row.old, row.new, site, self._answers.ask_again),
            if_stopped,
            self._pace.sleep,
        )

    def _others_than(self, url: str) -> list[str]:
        """Addresses of its origin from rows that were right.

        The front page is asked first when those are too few, or when the product has pages on the host.
        """
        front = f"{origin_of(url)}/"
        right = self._map.rows.at(origin_of(url)).filter(fault="").exclude(good_at=None).order_by("?")
        listed = (each for pair in right.values_list("old", "new")[: _OTHER_ADDRESSES + 1] for each in pair)
        others = list(dict.fromkeys(each for each in listed if each.startswith(front) and each != url))
        if url != front and (len(others) < _OTHER_ADDRESSES or has_pages_on(self._map.product, host_of(url))):
            others.insert(0, front)
        return others[:_OTHER_ADDRESSES]
