"""The rows that migration 0005 rewrites."""

import struct
from typing import Any

from django.db.models import Q
from django.utils import timezone

from knugi.db.bulk import batched, in_batches
from knugi.extract.link_list import variant_hashes
from knugi.net.chat_addresses import service_at
from knugi.net.compression import zstd
from knugi.net.url_variants import path_hash

# Which sitemap listed a page was not noted. Held pages get a number apart, as if theirs was emptied, and so stay held.
_SOME_DOCUMENT, _EMPTIED_DOCUMENT = 1, 2
_REMOVED = "removed_failing"
_ALERTING_OVER = 2


def forward(apps: Any, schema_editor: Any) -> None:
    _mark_missing_pages(apps)
    _end_findings_of_retired_pages(apps)
    _mark_renderings(apps)
    _reword_stored_messages(apps)
    _turn_digests_on(apps)
    _note_destinations(apps)
    _hash_variants(apps)
    _run_waiting_checks(schema_editor)


def backward(apps: Any, schema_editor: Any) -> None:
    pages = apps.get_model("knugi", "Page").objects
    pages.exclude(unlisted_at=None).update(held=True)
    for source in apps.get_model("knugi", "Source").objects.all():
        source.pages.set(pages.filter(product=source.product_id).exclude(listed_in=0))
    _run_waiting_checks(schema_editor)


def _run_waiting_checks(schema_editor: Any) -> None:
    """PostgreSQL alters no table while checks of its foreign keys are waiting."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()


def _mark_missing_pages(apps: Any) -> None:
    """A page that has left its source has one mark, and an error on such a page is an ordinary one."""
    pages = apps.get_model("knugi", "Page").objects.filter(retired=False)
    listings = apps.get_model("knugi", "Source").pages.through.objects
    synced = apps.get_model("knugi", "Source").objects.exclude(address="").values("product")
    leaving = Q(leaving=True, product__in=synced)
    pages.filter(Q(pk__in=listings.values("page")) | leaving).update(listed_in=_SOME_DOCUMENT)
    pages.filter(held=True, listed_in=_SOME_DOCUMENT).update(listed_in=_EMPTIED_DOCUMENT)
    pages.filter(leaving | Q(held=True), from_source=True).update(unlisted_at=timezone.now(), lastmod=None)


def _end_findings_of_retired_pages(apps: Any) -> None:
    findings = apps.get_model("knugi", "Finding").objects
    for finding in findings.filter(code=_REMOVED).iterator():
        status = finding.values.get("status") or 0
        finding.code = "http_error" if status >= 400 else "unreachable"
        finding.key = "5xx" if status >= 500 else str(status) if status >= 400 else ""
        finding.state, finding.resolved_at = "closed", finding.resolved_at or finding.opened_at
        finding.alerting, finding.accepted_by = _ALERTING_OVER, None
        finding.save()
    for model in ("ToldCause", "AcceptedCode", "CodeSeverity"):
        apps.get_model("knugi", model).objects.filter(code=_REMOVED).delete()
    findings.filter(page__retired=True, resolved_at=None).update(state="closed", resolved_at=timezone.now())


def _mark_renderings(apps: Any) -> None:
    """The browser now draws more of a page, and what only that shows must be no change."""
    pages = apps.get_model("knugi", "Page").objects
    earlier = pages.filter(memory__view__in=("rendered", "sampled", "plain")).only("memory").order_by("pk")
    last = 0
    while batch := list(earlier.filter(pk__gt=last)[:500]):
        for page in batch:
            if page.memory.pop("view") != "plain":  # a plain page is now one that was never rendered
                page.memory["view"] = "outdated"
        pages.bulk_update(batch, ["memory"])
        last = batch[-1].pk


def _reword_stored_messages(apps: Any) -> None:
    """A message no longer has a section of its own for pages that have left the source."""
    for delivery in list(apps.get_model("knugi", "Delivery").objects.filter(content__icontains='"left"')):
        sections: dict[str, Any] = {}
        for section in delivery.content:
            kind = "new" if section["kind"] == "left" else section["kind"]
            if kind in sections:
                sections[kind] |= {name: sections[kind][name] + section[name] for name in ("causes", "count", "items")}
            else:
                sections[kind] = section | {"kind": kind}
        delivery.content = list(sections.values())
        delivery.save(update_fields=["content"])


def _turn_digests_on(apps: Any) -> None:
    """For mail and chat, which includes a chat's address that was added as a webhook. Their first week begins now."""
    for channel in list(apps.get_model("knugi", "Channel").objects.all()):
        channel.digest = channel.kind != "webhook" or service_at(channel.target) not in ("", "teams")
        channel.save(update_fields=["digest"])


def _note_destinations(apps: Any) -> None:
    targets = apps.get_model("knugi", "LinkTarget")
    for rows in in_batches(targets.objects.exclude(answer=None), ["answer"], lambda: None):
        redirects = [targets(pk=pk, destination=path_hash(answer[3])) for pk, answer in rows if answer[3]]
        targets.objects.bulk_update(redirects, ["destination"])


def _hash_variants(apps: Any) -> None:
    """A page's targets now also show the addresses that it links to with a query added."""
    links, blocks = apps.get_model("knugi", "PageLinks"), apps.get_model("knugi", "LinkBlock")
    for product in list(apps.get_model("knugi", "Product").objects.values_list("pk", flat=True)):
        for rows in in_batches(links.objects.filter(product=product), ["blocks", "targets"], lambda: None):
            digests = {pk: struct.unpack(f"<{len(packed) // 8}q", packed) for pk, packed, _ in rows}
            hashes = {
                digest: variant_hashes(line.split("\t") for line in zstd.decompress(data).decode().split("\n"))
                for some in batched(set().union(*digests.values()))
                for digest, data in blocks.objects.filter(product=product, digest__in=some).values_list(
                    "digest", "data"
                )
            }
            for pk, _, targets in rows:
                if added := dict.fromkeys(each for digest in digests[pk] for each in hashes.get(digest, ())):
                    links.objects.filter(pk=pk).update(targets=bytes(targets) + b"".join(added))
