"""An alert in the active language, with its links. This is the JSON that webhooks get; the other forms come of it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from knugi.alerts.content import Example, Item, Section, first_few, one_line
from knugi.console_links import absolute_admin_url, cause_link
from knugi.findings.wording.headlines import with_reach, with_window
from knugi.messages import Message
from knugi.models.alerts import Delivery
from knugi.models.fields import say
from knugi.models.spot_checks import IntruderSign
from knugi.net.urls import readable, with_defanged

_FINDING_STATES = dict.fromkeys(("new", "first", "grown", "still"), "open") | {"fixed": "resolved"}
_LONGEST_LEAD = 150
# A message for several products lists so many causes of each kind, and counts the rest.
_MOST_CAUSES_TOGETHER = 100
# The lines that people get of a digest, for one product and for several, and the length of each.
_DIGEST_LINES, _DIGEST_LINES_TOGETHER, _LONGEST_DIGEST_LINE = 10, 15, 200
# In the order in which a message has them.
_HEADINGS = {
    "new": Message("New errors: %(count)s"),
    "first": Message("Errors found by first crawls: %(count)s"),
    "grown": Message("More of a known error: %(count)s"),
    "still": Message("Still there: %(count)s"),
    "fixed": Message("Fixed: %(count)s"),
    "closed": Message("Ended without a fix: %(count)s"),
    "changed": Message("Addresses that moved: %(count)s"),
    "notice": Message("Problems with scheduled work: %(count)s"),
    "recovered": Message("Scheduled work that has recovered: %(count)s"),
    "test": Message("Test message"),
    # Only in a digest.
    "open": Message("Errors still open: %(count)s"),
    "site_changes": Message("Site changes: %(count)s"),
    "key_pages": Message("Key pages edited: %(count)s"),
    "warnings": Message("New warnings: %(count)s"),
    "deleted": Message("Pages deleted: %(count)s"),
    "added": Message("Pages added: %(count)s"),
    "outages": Message("Short outages: %(count)s"),
}

Alert = dict[str, Any]


def heading(section: Section) -> str:
    kind, count = section["kind"], section["count"]
    words = _HEADINGS[kind].filled(count=count)
    if section.get("mid_crawl"):
        return say(Message("%(heading)s so far", heading=words))
    if kind == "fixed" and section.get("open"):
        return say(Message("Partly fixed: %(count)s, with %(open)s still open", count=count, open=section["open"]))
    return say(words)


def summary(delivery: Delivery) -> str:
    return _("Weekly digest") if delivery.digest_until else " / ".join(map(heading, delivery.content))


def _topic(delivery: Delivery) -> str:
    """The most harmful cause of what broke, and then the counts."""
    headlines = (item["headline"] for section in delivery.content for item in section["items"] if "headline" in item)
    lead = next(headlines, None)
    return f"{Truncator(say(lead)).chars(_LONGEST_LEAD)} / {summary(delivery)}" if lead else summary(delivery)


def in_words(delivery: Delivery) -> Alert:
    product = delivery.product
    prefix = f"[Knugi] {product.name}: " if product else "[Knugi] "
    alert = {
        "id": delivery.pk,
        "time": timezone.localtime(delivery.created_at).isoformat(timespec="seconds"),
        "product": product and product.name,
        "digest": bool(delivery.digest_until),
        "subject": one_line(prefix + summary(delivery)),
        "headline": one_line(prefix + _topic(delivery)),
        "link": absolute_admin_url("inbox", product_id=product.pk) if product else absolute_admin_url("index"),
        "sections": [
            {
                "kind": section["kind"],
                "heading": heading(section),
                "count": section["count"],
                "causes": [_cause(item, section["kind"], delivery.product_id) for item in section["items"]],
                "more_causes": section["causes"] - len(section["items"]),
            }
            for section in delivery.content
        ],
    }
    sites = IntruderSign.objects.filter(product=product).sites() if product else None
    return _unclickable(alert, sites) if sites else alert


def _unclickable(part: Any, sites: frozenset[str]) -> Any:
    """Other causes and changes may name an intruder's sites too."""
    if isinstance(part, dict):
        return {name: value if name == "link" else _unclickable(value, sites) for name, value in part.items()}
    if isinstance(part, list):
        return [_unclickable(each, sites) for each in part]
    return with_defanged(part, sites) if isinstance(part, str) else part


def together(alerts: list[Alert], deliveries: list[Delivery]) -> Alert:
    """The alerts of several products as one, for people to read, or the parts of a digest."""
    if len(alerts) == 1:
        return alerts[0]
    names = [one_line(alert["product"]) for alert in alerts]
    sections = [section for kind in _HEADINGS if (section := _joined_section(kind, alerts, deliveries))]
    what = _("Weekly digest") if alerts[0]["digest"] else " / ".join(section["heading"] for section in sections)
    subject = one_line(f"[Knugi] {say(first_few(names))}: {what}")
    joined = {"product": None, "products": names, "subject": subject, "headline": subject, "sections": sections}
    return alerts[0] | joined | {"link": absolute_admin_url("inbox")}


def _joined_section(kind: str, alerts: list[Alert], deliveries: list[Delivery]) -> dict[str, Any] | None:
    """Each product's first cause comes before any second, so that a cut takes the least. Advice is given once."""
    parts = [(alert["product"], part) for alert in alerts for part in alert["sections"] if part["kind"] == kind]
    if not parts:
        return None
    stored = [section for delivery in deliveries for section in delivery.content if section["kind"] == kind]
    ranked = [
        ((place, item.get("rank", [])), name, cause)
        for (name, part), section in zip(parts, stored, strict=True)
        for place, (cause, item) in enumerate(zip(part["causes"], section["items"], strict=True))
    ]
    causes, given = [], set()
    for _rank, name, cause in sorted(ranked, key=lambda each: each[0]):
        advice = "" if cause["advice"] in given else cause["advice"]
        given.add(advice)
        causes.append(cause | {"product": name, "label": one_line(f"{name}: {cause['label']}"), "advice": advice})
    totals = Section(kind=kind, causes=len(causes), count=sum(part["count"] for _name, part in parts), items=[])
    totals["open"] = sum(cause["open"] or 0 for cause in causes)
    totals["mid_crawl"] = any(cause["mid_crawl"] for cause in causes)
    more = sum(part["more_causes"] for _name, part in parts) + len(causes[_MOST_CAUSES_TOGETHER:])
    shown = causes[:_MOST_CAUSES_TOGETHER]
    return {"kind": kind, "heading": heading(totals), "count": totals["count"], "causes": shown, "more_causes": more}


def in_brief(digest: Alert, lines: int | None = None) -> Alert:
    """A digest as people get it: a few short lines, of which each section gets its first before any gets a second."""
    if lines is None:
        lines = _DIGEST_LINES_TOGETHER if "products" in digest else _DIGEST_LINES
    places = [(place, n) for n, part in enumerate(digest["sections"]) for place in range(len(part["causes"]))]
    shares = Counter(n for _place, n in sorted(places)[:lines])
    sections = []
    for n, part in enumerate(digest["sections"]):
        kept = [
            cause | {"label": Truncator(cause["label"]).chars(_LONGEST_DIGEST_LINE, "…"), "pages": []}
            for cause in part["causes"][: shares[n]]
        ]
        sections.append(part | {"causes": kept, "more_causes": part["more_causes"] + len(part["causes"]) - len(kept)})
    return digest | {"sections": sections}


def named_products(alert: Alert) -> str:
    """The line that opens a message for several products. Empty for any other."""
    names = alert.get("products")
    return say(Message("Products: %(names)s", names=", ".join(names))) if names else ""


def as_text(alert: Alert) -> str:
    lines = [names, ""] if (names := named_products(alert)) else []
    gap = [] if alert["digest"] else [""]
    for section in alert["sections"]:
        lines += [section["heading"], *gap]
        for cause in section["causes"]:
            lines.append(f"• {cause['label']}")
            lines += [f"    {line}" for line in evidence(cause)]
            has_ticket = cause["window"] and section["kind"] != "changed"
            leads_to = _("Details, and a ticket for a developer") + ": " if has_ticket else ""
            lines += [f"    → {leads_to}{cause['link']}", *gap]
        if more := section["more_causes"]:
            lines += [other_causes(alert, more), *gap]
        if not gap:
            lines.append("")
    return "\n".join([*lines, say(Message("Open Knugi: %(link)s", link=alert["link"]))])


def evidence(cause: dict[str, Any]) -> Iterator[str]:
    """The lines under a cause's label: its note, its pages, the first one's before and after, and its advice."""
    if cause["note"]:
        yield cause["note"]
    for number, page in enumerate(cause["pages"]):
        url = "" if page["detail"].startswith(f"{page['url']} ") else page["url"]
        yield from filter(None, (url, page["detail"]))
        if number == 0:
            yield from _before_and_after(cause["differences"])
    if cause["advice"]:
        yield f"{_('What to do')}: {cause['advice']}"


def other_causes(alert: Alert, number: int) -> str:
    if alert["digest"]:
        return say(Message("and %(count)s more", count=number))
    return say(Message("Other causes: %(number)s", number=number))


def _before_and_after(differences: list[dict[str, str]]) -> Iterator[str]:
    for each in differences:
        for label, value in ((_("Before"), each["before"]), (_("After"), each["after"])):
            yield f"  {label} ({each['field']}): " + (value or _("(none)"))


def _cause(item: Item, kind: str, product_id: int | None) -> dict[str, Any]:
    title, count = one_line(say(item["title"])), item["count"]
    if "headline" in item:
        label = with_window(Message.load(item["headline"]), Message.load(item["window"]))
    elif "rank" in item:  # a line of a digest says it all
        label = Message.load(item["title"])
    elif kind == "notice":
        label = Message("%(title)s (%(count)s times)", title=title, count=count)
    else:
        amount = Message.load(item["amount"]) if "amount" in item else Message("%(count)s pages", count=count)
        label = with_reach(Message.load(item["title"]), amount)
    return {
        "code": item["code"],
        "key": item["key"],
        "title": title,
        "label": one_line(say(label)) if count > 1 or "headline" in item else title,
        "window": say(item.get("window")),
        "differences": [
            {"field": one_line(say(field)), "before": one_line(before), "after": one_line(after)}
            for field, before, after in item.get("differences", ())
        ],
        "count": count,
        "open": item.get("open"),
        "mid_crawl": item.get("mid_crawl", False),
        "flapping": item.get("flapping", False),
        "note": " ".join(map(say, _notes(item, kind))),
        "advice": say(item.get("advice")),
        "link": _cause_link(item, kind, product_id),
        "pages": [_page(example) for example in item["examples"] if "url" in example],
    }


def _notes(item: Item, kind: str) -> Iterator[Message]:
    still_open = item.get("open", 0)
    if item.get("mid_crawl"):
        yield Message("This is the count so far. The whole count follows when the crawl ends.")
    yield from map(Message.load, item.get("notes", ()))
    if kind == "still":
        yield Message("Another problem hid it for a while.")
    if kind == "fixed" and still_open:
        yield Message("Still open: %(count)s.", count=still_open)
    elif still_open > item["count"]:
        yield Message("Open with this cause in all: %(count)s.", count=still_open)


def _page(example: Example) -> dict[str, str]:
    url = example["url"]
    return {"url": url, "readable_url": readable(url), "detail": one_line(say(example.get("detail")))}


def _cause_link(item: Item, kind: str, product_id: int | None) -> str:
    if "path" in item:
        return settings.CONSOLE_URL + item["path"]
    if kind == "closed":
        return cause_link(product_id, item["code"], item["key"])
    if kind in _FINDING_STATES:
        first = 1 if kind == "first" else None
        filters = {"from_first_crawl": first, "state__exact": _FINDING_STATES[kind], "severity__exact": "error"}
        return cause_link(product_id, item["code"], item["key"], **filters)
    if kind == "test":
        return absolute_admin_url("alerts", product_id=product_id)
    if kind == "recovered":
        return absolute_admin_url("knugi_task_changelist", product_id=product_id)
    if item["examples"]:
        return absolute_admin_url("knugi_task_change", item["examples"][0]["task"])
    return absolute_admin_url("schedule", product_id=product_id)
