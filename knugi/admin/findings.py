"""The lists of findings and of changes."""

from typing import Any

from django.contrib import admin
from django.db.models import Max, Q
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from knugi.admin import cells
from knugi.admin.base import ProductFilter, RecordAdmin, named_product
from knugi.admin.cause_page import cause_context
from knugi.admin.filters import CodeFilter, FieldFilter, GroupFilter, TrayFilter
from knugi.admin.inbox import as_shown, report
from knugi.admin.searching import SearchByPage
from knugi.admin.site_changes import by_day
from knugi.audit.codes import CODES, field_words
from knugi.audit.codes.words import FIELDS
from knugi.console_links import admin_url
from knugi.findings.accepting import accept, reopen
from knugi.findings.wording.differences import value_text
from knugi.models import Change, Finding
from knugi.models.fields import say

_LEADING_SITE_CHANGES = 10


@admin.register(Finding)
class FindingAdmin(SearchByPage, RecordAdmin):
    list_display = ["level", "where", "what", "standing", "since"]
    list_display_links = None
    list_filter = [ProductFilter, GroupFilter, "severity", "state", CodeFilter, TrayFilter]
    list_prefetch = ("page", "product")
    url_lookups = ("key", "from_first_crawl", "incident")
    ordering = ["-id"]
    sortable_by = ()
    actions = ["accept_chosen", "dismiss_chosen", "reopen_chosen"]
    empty_text = _("No findings. They appear here when a crawl sees a problem.")

    @admin.display(description=_("severity"))
    def level(self, finding: Finding) -> str:
        return cells.badge(finding.get_severity_display(), finding.severity)

    @admin.display(description=_("page"))
    def where(self, finding: Finding) -> str:
        subject = cells.page_link(finding.page) if finding.page else cells.url_link(finding.url)
        if finding.subject_kind == Finding.Kind.TARGET:
            address = admin_url("link_target", product_id=finding.product_id, url=finding.subject)
            subject = cells.link(address, cells.url_text(finding.subject))
        elif finding.subject_kind == Finding.Kind.REDIRECT:
            subject = cells.link(admin_url("redirects", product_id=finding.product_id), cells.url_text(finding.subject))
        return cells.captioned(subject, finding.product)

    @admin.display(description=_("problem"))
    def what(self, finding: Finding) -> str:
        return format_html('<span class="wrap">{}</span>', cells.brief(finding.detail))

    @admin.display(description=_("state"))
    def standing(self, finding: Finding) -> str:
        if finding.false_alarm:
            return cells.badge(_("False alarm"))
        return cells.badge(finding.get_state_display(), finding.state)

    @admin.display(description=_("since"))
    def since(self, finding: Finding) -> str:
        return cells.when(finding.opened_at)

    def has_accept_permission(self, request: Any) -> bool:
        return request.user.has_perm("knugi.change_finding")

    @admin.action(description=_("Accept as intended"), permissions=["accept"])
    def accept_chosen(self, request: Any, findings: Any) -> None:
        report(request, accept(as_shown(request, findings)), accepted=True)

    @admin.action(description=_("Accept as a false alarm"), permissions=["accept"])
    def dismiss_chosen(self, request: Any, findings: Any) -> None:
        report(request, accept(as_shown(request, findings), false_alarm=True), accepted=True)

    @admin.action(description=_("Reopen"), permissions=["accept"])
    def reopen_chosen(self, request: Any, findings: Any) -> None:
        report(request, reopen(findings), accepted=False)

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        """Narrowed to one cause in one product, the list is that cause's page."""
        code, key = request.GET.get("code"), request.GET.get("key")
        context: dict[str, Any] = {"newest": Finding.objects.aggregate(id=Max("pk"))["id"]}
        if code in CODES and key is not None and (product := named_product(request)):
            context |= cause_context(request, product, code, key)
        return super().changelist_view(request, context)

    def detail(self, request: Any, row: Finding) -> Any:
        if row.page_id:
            return redirect("admin:knugi_page_change", row.page_id)
        return redirect(admin_url("knugi_finding_changelist", product_id=row.product_id, code=row.code, key=row.key))


@admin.register(Change)
class ChangeAdmin(SearchByPage, RecordAdmin):
    list_display = ["seen", "where", "what", "old", "new"]
    list_display_links = None
    list_filter = [ProductFilter, GroupFilter, FieldFilter, "seen_at"]
    search_help_text = _("URL, title or field")
    list_prefetch = ("page", "product")
    url_lookups = ("page", "result__run")
    ordering = ["-id"]
    sortable_by = ()
    empty_text = _("No changes. From a page’s second crawl on, what differs is listed here.")

    def matching(self, term: str) -> Q:
        """Also the field, by its stored name or by the words that it is shown in."""
        shown = [name for name, words in FIELDS.items() if term.casefold() in say(words).casefold()]
        return super().matching(term) | Q(field__icontains=term) | Q(field__in=shown)

    @admin.display(description=_("seen"))
    def seen(self, change: Change) -> str:
        return cells.when(change.seen_at)

    @admin.display(description=_("page"))
    def where(self, change: Change) -> str:
        return cells.captioned(cells.page_link(change.page), change.product)

    @admin.display(description=_("field"))
    def what(self, change: Change) -> str:
        return say(field_words(change.field))

    @admin.display(description=_("before"))
    def old(self, change: Change) -> str:
        return cells.changed("del", value_text(change.before, change.field), value_text(change.after, change.field))

    @admin.display(description=_("after"))
    def new(self, change: Change) -> str:
        return cells.changed("ins", value_text(change.after, change.field), value_text(change.before, change.field))

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        """The latest site changes lead, until the list is searched, filtered or paged."""
        leads = self.has_view_permission(request) and request.GET.keys() <= {"product_id", "client"}
        days = by_day(request, named_product(request), _LEADING_SITE_CHANGES) if leads else None
        return super().changelist_view(request, {"days": days})

    def detail(self, request: Any, row: Change) -> Any:
        return redirect("admin:knugi_page_change", row.page_id)
