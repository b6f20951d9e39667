"""Crawl a product, or its pages that match a pattern, even if they were crawled today."""

from itertools import islice
from typing import Any

from django import forms
from django.db.models import F
from django.utils.translation import gettext_lazy as _

from knugi.crawl.runs import start_run
from knugi.jobs.kinds.base import Kind, Option
from knugi.messages import Refusal
from knugi.models import AppSettings, Product, Task
from knugi.models.fields import as_validation_error
from knugi.models.jobs import Job
from knugi.net.patterns import Patterns


class Crawl(Kind):
    options = {
        "pattern": Option(
            forms.CharField(
                label=_("Only pages that match"),
                widget=forms.Textarea(attrs={"rows": 3, "spellcheck": "false"}),
                help_text=_(
                    "One pattern a line: text that the URL contains, with * for anything and a final $ for its end. "
                    "Leave it empty for every page."
                ),
            ),
            "--pattern",
            "--match",
            repeats=True,
        ),
        "limit": Option(
            forms.IntegerField(
                label=_("Most pages in one run"),
                min_value=0,
                max_value=10**9,
                help_text=_("The longest unchecked go first. By default as many as the cap, and 0 for no limit."),
            ),
            "--limit",
            metavar="N",
        ),
    }
    required = {"product": _("A crawl needs a product.")}

    def check(self, job: Job) -> None:
        with as_validation_error("pattern"):
            Patterns(job.options.get("pattern", ""))

    def create_task(self, job: Job, **fields: Any) -> Task:
        """A run's retries are those of each page and of its host. Without any of its own, it has the product's."""
        product = Product.objects.find(job.product_id or 0)
        limit = job.options.get("limit", AppSettings.load().cap) or None
        pattern = job.options.get("pattern")
        fields["options"] |= job.options
        if job.retries:
            fields["retries"] = job.retries
        return start_run(product, _matching(product, pattern, limit) if pattern else None, limit=limit, **fields)


KIND = Crawl()


def _matching(product: Product, pattern: str, limit: int | None) -> list[int]:
    patterns = Patterns(pattern)
    pages = product.pages.current().order_by(F("checked_at").asc(nulls_first=True), "id").values_list("pk", "url")
    if not (ids := list(islice((pk for pk, url in pages if patterns.allows(url)), limit))):
        raise Refusal("No page of %(product)s matches the job's pattern.", product=product.name)
    return ids
