"""A product's links: what is checked and what is broken, and who points at one target."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.exceptions import PermissionDenied
from django.db.models import Case, When
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from knugi.admin.base import chosen_product, exclusive_post, named_product, render_page
from knugi.admin.edit_forms import EditForm
from knugi.admin.exporting import download
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.discovery.pages import add_linked_pages, linked_pages
from knugi.exports.links import LINKS
from knugi.findings.wording import POINTING_PAGES
from knugi.links.lookup import links_from, links_to, page_ids, statuses
from knugi.models import Finding, Page, Product
from knugi.models.links import LinkSummary, PagePosition
from knugi.products import change_product

_SHOWN = 100
_SHOWN_ON_A_PAGE = 20


class LinkChecksForm(EditForm, forms.Form):
    check_links = forms.ChoiceField(label=_("Check links"), choices=Product.CheckLinks.choices)
    link_hosts = forms.MultipleChoiceField(
        label=_("Other hosts to check"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("The hosts that its pages use. Tick those that are yours, such as a CDN."),
    )

    def __init__(self, data: Any, product: Product, summary: LinkSummary | None) -> None:
        super().__init__(data, initial={"check_links": product.check_links, "link_hosts": product.link_hosts})
        words = _("%(host)s (files: %(files)s, links: %(links)s)")
        used = {
            host: words % {"host": host, "files": intcomma(files), "links": intcomma(links)}
            for host, files, links in (summary.hosts if summary else ())
        }
        hosts = {host: host for host in product.link_hosts} | used
        self.fields["link_hosts"].choices = list(hosts.items())  # type: ignore[attr-defined]


@screen("links/", "links", perm="knugi.view_page")
@exclusive_post
def links(request: Any) -> HttpResponse:
    template, title = "knugi/links/links.html", _("Links")
    is_post = request.method == "POST"
    if not (product := named_product(request) if is_post else chosen_product(request)):
        return render_page(request, template, title)
    if is_post and not request.user.has_perm("knugi.change_product"):
        raise PermissionDenied
    summary = LinkSummary.objects.filter(product=product).first()
    form = LinkChecksForm(request.POST if is_post else None, product, summary)
    if form.is_valid():
        change_product(product, **form.cleaned_data)
        messages.success(request, _("Saved. It applies from the next run."))
        return _back(product)
    broken = product.findings.filter(state=Finding.State.OPEN, page=None, subject_kind=Finding.Kind.TARGET)
    grade = Case(*(When(severity=severity, then=n) for n, severity in enumerate(Finding.Severity.values)))
    return render_page(
        request,
        template,
        title,
        product=product,
        summary=summary,
        form=form,
        broken=broken.order_by(grade, POINTING_PAGES.desc(), "-id")[:_SHOWN],
        broken_count=broken.count(),
        unlisted=linked_pages(product),
    )


@screen("links/target/", "link_target", perm="knugi.view_page")
def target(request: Any) -> HttpResponse:
    product, url = chosen_product(request), request.GET.get("url", "")
    if not product:
        return redirect("admin:links")
    return render_page(
        request,
        "knugi/links/target.html",
        _("Who points at it"),
        product=product,
        url=url,
        status=statuses(product.pk, [url]).get(url),
        findings=product.findings.lasting_about(Finding.Kind.TARGET).filter(subject=url),
        referrers=links_to(product.pk, url, _SHOWN),
    )


@screen("links/add/", "add_linked_pages", perm="knugi.add_page")
@require_POST
def add_linked(request: Any) -> HttpResponse:
    if not (product := named_product(request)):
        return redirect("admin:links")
    told = _("Pages added: %(count)s. Any that their first crawl finds to be no page are taken out again.")
    messages.success(request, told % {"count": intcomma(add_linked_pages(product))})
    return _back(product)


@screen("links/export/", "links_export", perm="knugi.view_page")
def export(request: Any) -> FileResponse:
    selection = LINKS.select(named_product(request)).visible_to(request.user)  # type: ignore[attr-defined]
    return download("links", request.GET.get("format", "csv"), LINKS, selection)


def links_of_page(page: Page) -> dict[str, Any]:
    """For the screen of one page."""
    out = links_from(page)
    urls = {link.url for link in out or ()}
    status, ids = statuses(page.product_id, urls), page_ids(page.product_id, urls)
    return {
        "referrers": links_to(page.product_id, page.url, _SHOWN_ON_A_PAGE),
        "links_out": [(link, status.get(link.url), ids.get(link.url)) for link in out or ()],
        "position": PagePosition.objects.filter(page=page).first(),
    }


def _back(product: Product) -> HttpResponse:
    return redirect(admin_url("links", product_id=product.pk))
