"""The list of pages, one page with its timeline, and crawling or deleting those that are chosen."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.exceptions import PermissionDenied
from django.db.models.functions import Coalesce
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext_lazy as _

from knugi.admin import cells
from knugi.admin.base import ProductFilter, RecordAdmin, parse_id, render_page
from knugi.admin.crawling import crawl_pages
from knugi.admin.filters import GroupFilter, KeyPageFilter, SchemaTypeFilter, StatusFilter, VerdictFilter, yes_or_no
from knugi.admin.links import links_of_page
from knugi.admin.searching import SearchByPage
from knugi.admin.severities import mark_pages
from knugi.console_links import admin_url
from knugi.models import Finding, Page, Result, SearchFigures
from knugi.products import delete_pages
from knugi.site_changes.timeline import timeline

# They are deleted while the browser waits, and each may have years of results.
MOST_DELETED = 5000
_NAMED = 5


@admin.register(Page)
class PageAdmin(SearchByPage, RecordAdmin):
    list_display = ["address", "product", "answer", "indexability", "checked"]
    list_display_links = None
    list_filter = [
        ProductFilter,
        GroupFilter,
        StatusFilter,
        VerdictFilter,
        ("retired", yes_or_no(_("monitoring"), _("Retired"), _("Watched"))),
        KeyPageFilter,
        SchemaTypeFilter,
    ]
    list_prefetch = ("product",)
    url_lookups = ("added_at",)
    search_fields = ["url"]
    ordering = ["id"]
    actions = ["crawl_chosen", "mark_chosen", "unmark_chosen", "delete_selected"]

    def get_sortable_by(self, request: Any) -> Any:
        """Sorting the pages of all products together would take seconds."""
        return ["address", "answer", "checked", "click_count"] if request.GET.get("product_id") else []

    def most_clicked_first(self, request: Any) -> str:
        """The value of `o` for that order. A user who has actions gets a column of check boxes before the others."""
        return f"-{len(self.list_display) - 1 + bool(self.get_actions(request))}"

    def get_list_display(self, request: Any) -> Any:
        product_id = request.GET.get("product_id")
        has_figures = product_id and SearchFigures.objects.filter(product=parse_id(product_id)).exists()
        return [*super().get_list_display(request), *(["click_count"] if has_figures else [])]

    @admin.display(description=_("page"), ordering="url")
    def address(self, page: Page) -> str:
        retired = cells.badge(_("Retired")) if page.retired else ""
        key = cells.badge(_("Key page"), "info") if page.is_key else ""
        link = format_html("{} {} {}", cells.page_link(page), key, retired)
        return cells.captioned(link, Truncator(page.title).chars(120))

    @admin.display(description=_("status"), ordering="status")
    def answer(self, page: Page) -> str:
        return cells.answer(page)

    @admin.display(description=_("indexability"))
    def indexability(self, page: Page) -> str:
        return cells.verdict(page.verdict)

    @admin.display(description=_("last checked"), ordering="checked_at")
    def checked(self, page: Page) -> str:
        return cells.when(page.checked_at) if page.checked_at else cells.badge(_("Not crawled yet"))

    @admin.display(description=_("clicks"), ordering=Coalesce("clicks", -1))
    def click_count(self, page: Page) -> str:
        if page.clicks is None:
            return ""
        return format_html('<span data-label="{}">{}</span>', capfirst(_("clicks")), intcomma(page.clicks))

    def detail(self, request: Any, row: Page) -> Any:
        order = Finding.Severity.values
        return render_page(
            request,
            "knugi/pages/page.html",
            str(row),
            product=row.product,
            page=row,
            findings=sorted(
                row.findings.lasting(),
                key=lambda each: (each.state != "open", each.from_first_crawl, order.index(each.severity)),
            ),
            timeline=timeline(row),
            results=row.results.order_by("-id")[:10],
            **links_of_page(row),
        )

    def has_crawl_permission(self, request: Any) -> bool:
        return request.user.has_perm("knugi.add_run")

    @admin.action(description=_("Crawl now"), permissions=["crawl"])
    def crawl_chosen(self, request: Any, pages: Any) -> Any:
        return crawl_pages(request, pages)

    def has_mark_permission(self, request: Any) -> bool:
        return request.user.has_perm("knugi.change_page")

    @admin.action(description=_("Mark as key page"), permissions=["mark"])
    def mark_chosen(self, request: Any, pages: Any) -> None:
        mark_pages(request, list(pages.values_list("pk", flat=True)), marked=True)

    @admin.action(description=_("Unmark as key page"), permissions=["mark"])
    def unmark_chosen(self, request: Any, pages: Any) -> None:
        mark_pages(request, list(pages.values_list("pk", flat=True)), marked=False)

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return request.user.has_perm("knugi.delete_page")

    def delete_view(self, request: Any, object_id: str, extra_context: Any = None) -> Any:
        if not self.has_delete_permission(request):
            raise PermissionDenied
        page = self.viewable(request, object_id)
        asking = self.delete_selected(request, Page.objects.filter(pk=page.pk))
        return asking or redirect(admin_url("knugi_page_changelist", product_id=page.product_id))

    @admin.action(description=_("Delete"), permissions=["delete"])
    def delete_selected(self, request: Any, pages: Any) -> Any:
        """In place of Django's, which lists every row that goes."""
        ids = list(pages.values_list("pk", flat=True)[: MOST_DELETED + 1])
        if len(ids) > MOST_DELETED:
            text = _("At most %(most)s pages can be deleted at once. Narrow the list first.")
            messages.error(request, text % {"most": intcomma(MOST_DELETED)})
            return None
        if "confirmed" not in request.POST:
            counts = {"pages": len(ids), "results": Result.objects.filter(page__in=ids).count()}
            title = _("Delete these pages?") if len(ids) > 1 else _("Delete this page?")
            examples = Page.objects.filter(pk__in=ids[:_NAMED]).only("url").order_by("id")
            return render_page(request, "knugi/pages/delete.html", title, examples=examples, **counts)
        delete_pages(ids)
        messages.success(request, _("Pages deleted: %(count)s.") % {"count": intcomma(len(ids))})
        return None
