"""A month's report as HTML, and as a file."""

from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.formats import date_format
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy

from knugi.findings.incidents.wording import incident_row, reach_words
from knugi.findings.stakes import Stake
from knugi.messages import Refusal
from knugi.models import IncidentState, Product
from knugi.models.fields import say
from knugi.models.reports import Agency
from knugi.models.site_changes import ReportedChanges
from knugi.models.spot_checks import IntruderSign
from knugi.monthly_report import client_words
from knugi.monthly_report.agency import comment_of
from knugi.monthly_report.charts import chart
from knugi.monthly_report.contents import Contents, Listing, gather, worst
from knugi.monthly_report.months import days_of, month_before, parse_month
from knugi.monthly_report.summary import three_sentences
from knugi.net.urls import readable, with_defanged
from knugi.storage import open_for_writing

_RICH_RESULTS = {
    "Product": pgettext_lazy("rich result", "Product"),
    "Review": pgettext_lazy("rich result", "Review"),
    "AggregateRating": pgettext_lazy("rich result", "Star rating"),
    "BreadcrumbList": pgettext_lazy("rich result", "Breadcrumb"),
    "Event": pgettext_lazy("rich result", "Event"),
    "JobPosting": pgettext_lazy("rich result", "Job posting"),
    "LocalBusiness": pgettext_lazy("rich result", "Local business"),
    "Recipe": pgettext_lazy("rich result", "Recipe"),
    "VideoObject": pgettext_lazy("rich result", "Video"),
    "QAPage": pgettext_lazy("rich result", "Q&A"),
    "SoftwareApplication": pgettext_lazy("rich result", "Software app"),
    "Course": pgettext_lazy("rich result", "Course"),
    "Dataset": pgettext_lazy("rich result", "Dataset"),
    "ProfilePage": pgettext_lazy("rich result", "Profile page"),
    "Article": pgettext_lazy("rich result", "Article"),
    "Organization": pgettext_lazy("rich result", "Organization"),
}


class ReportDocument(NamedTuple):
    title: str
    summary: list[str]
    html: str
    file_name: str
    comment: str
    agency: str


def make_report(product: Product, month: date, language: str) -> ReportDocument:
    if language not in dict(settings.LANGUAGES):
        raise Refusal("A report is in ja or en, not “%(language)s”.", language=language)
    contents = gather(product, month, timezone.now())
    agency, comment = Agency.load(), comment_of(product, month)
    with translation.override(language), timezone.override(product.schedule.zone):
        names = {"name": product.name, "month": date_format(month, "YEAR_MONTH_FORMAT")}
        title, summary = _("%(name)s: site health report, %(month)s") % names, three_sentences(contents)
        context = _context(contents) | {"title": title, "summary": summary, "language": language}
        context |= {"agency": agency, "comment": comment}
        page = render_to_string("knugi/monthly_report/document.html", context)
    html = with_defanged(page, IntruderSign.objects.filter(product=product).sites())
    name = slugify(product.name, allow_unicode=True)[:50] or "report"
    return ReportDocument(title, summary, html, f"{name}-{month:%Y-%m}-{language}.html", comment, agency.name)


def report(product: Product | str | int, month: str | None = None, *, output: str | Path, language: str = "en") -> None:
    """Write the report of a month, such as "2026-04", or else of the last full one."""
    found = Product.objects.find(product)
    first_day = month_before(found.schedule.today(timezone.now())) if month is None else parse_month(month)
    document = make_report(found, first_day, language)
    with open_for_writing(str(output), settings.DATA_DIR) as file:
        file.write(document.html.encode())


def _context(contents: Contents) -> dict[str, Any]:
    totals = contents.totals
    today = contents.product.schedule.today(contents.made_at)
    return {
        "contents": contents,
        "address": readable(contents.product.address) if contents.product.address else "",
        "first_day": totals[0].day if totals else contents.month,
        "last_day": min(today, days_of(contents.month)[-1]),
        "last": totals[-1] if totals else None,
        "checked": dict(contents.checked),
        "indexable_chart": chart(contents.month, totals, "indexable"),
        "errors_chart": chart(contents.month, totals, "errors"),
        "has_carried_days": any(day.checks == 0 for day in totals),
        "incidents": _incidents(contents.incidents, contents.stakes),
        "repairs": _incidents(contents.repairs, contents.stakes),
        "errors": _causes(contents.errors),
        "warnings": _causes(contents.warnings),
        "changes": _changes(contents.changes),
        "rich_results": _rich_results(contents),
    }


def _subject(state: IncidentState, count: int, stake: Stake | None) -> dict[str, Any]:
    return {
        "title": say(client_words.title(state.incident)),
        "reach": reach_words(state, count),
        "url": readable(state.example) if state.example else "",
        "is_one_of_many": count > 1,
        "stake": say(stake.dated_words) if stake and stake.clicks else "",
    }


def _incidents(states: list[IncidentState], stakes: dict[int, Stake]) -> dict[str, Any]:
    rows = [
        _subject(each, each.subjects, stakes.get(each.incident_id)) | incident_row(each)
        for each in worst(states, stakes)
    ]
    return {"rows": rows, "more": len(states) - len(rows)}


def _causes(listing: Listing) -> dict[str, Any]:
    rows = []
    for state, count, since, stake in listing.shown:
        advice = say(client_words.advice(state.incident.code, state.incident.key))
        rows.append(_subject(state, count, stake) | {"since": since, "advice": advice})
    return {"rows": rows, "more": listing.causes - len(rows)}


def _changes(changes: ReportedChanges) -> dict[str, Any]:
    rows = [{"seen": datetime.fromisoformat(seen), "lines": list(map(say, lines))} for seen, lines in changes.listed]
    return {"rows": rows, "more": changes.count - len(rows)}


def _rich_results(contents: Contents) -> list[dict[str, Any]] | None:
    """None when they were not recorded. A type that the site lost in this month is listed with no pages."""
    if not contents.totals or (now := contents.totals[-1].rich_results) is None:
        return None
    before = contents.before.rich_results if contents.before else None
    rows = []
    for name, (pages, faulty) in (dict.fromkeys(before or (), (0, 0)) | now).items():
        earlier = None if before is None else before.get(name, [0])[0]
        label = _RICH_RESULTS.get(name, name)
        rows.append({"label": label, "pages": pages, "sound": pages - faulty, "faulty": faulty, "before": earlier})
    return sorted(rows, key=lambda row: (-row["pages"], str(row["label"])))
