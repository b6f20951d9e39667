"""A product's source, its patterns and incremental crawling."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import chosen_product, exclusive_post, parse_id, render_page
from knugi.admin.edit_forms import EditForm
from knugi.admin.fields import WholeNumber
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.db.locking import exclusive
from knugi.messages import Message, Refusal
from knugi.models import Product, Task
from knugi.models.fields import as_validation_error, say
from knugi.models.products import one_line
from knugi.models.sources import Source
from knugi.net.patterns import read_patterns
from knugi.products import change_product
from knugi.sources.addresses import check_source, shown
from knugi.sources.formats.encodings import check_encoding
from knugi.sources.retirement import missing_pages
from knugi.sources.syncing import keep_source, retire_missing, set_patterns, start_sync

ADDRESS_HELP = _(
    "A sitemap, a feed or a list of URLs. Given just a site, Knugi finds its sitemaps or follows its links."
)
_PATTERNS = forms.Textarea(attrs={"rows": 3, "spellcheck": "false"})
_LOG_LINES = 50
_HELD_SHOWN = 10


def column_field() -> forms.CharField:
    return forms.CharField(
        label=_("URL column"),
        required=False,
        max_length=200,
        validators=[one_line],
        help_text=_("Only for a table in which several columns hold URLs. Give its header, letter or number."),
    )


class EncodingField(forms.CharField):
    def __init__(self) -> None:
        help_text = _("Only if URLs come out garbled. Such as UTF-8, Shift_JIS, EUC-JP or Windows-1252.")
        super().__init__(label=_("Encoding"), required=False, max_length=50, help_text=help_text)

    def clean(self, value: Any) -> str:
        with as_validation_error():
            return check_encoding(super().clean(value))


def follow_links_field() -> forms.BooleanField:
    return forms.BooleanField(
        label=_("Follow links even if there is a sitemap"),
        required=False,
        help_text=_("The front page is added, and crawls discover the pages that its links lead to."),
    )


class SourceForm(EditForm, forms.Form):
    address = forms.CharField(
        label=_("Address"),
        required=False,
        max_length=2048,
        help_text=ADDRESS_HELP,
        widget=forms.TextInput(
            {"data-confirm-emptied": _("New pages will no longer be added. Stop syncing the source?")}
        ),
    )
    follow_links = follow_links_field()
    column = column_field()
    encoding = EncodingField()
    include = forms.CharField(label=_("Include only"), required=False, widget=_PATTERNS)
    exclude = forms.CharField(label=_("Exclude"), required=False, widget=_PATTERNS)
    incremental = forms.BooleanField(
        label=_("Crawl only the pages that may have changed"),
        required=False,
        help_text=_("Those that are new, have an open error, or whose lastmod is missing or after their last check."),
    )
    recheck_days = WholeNumber(label=_("Check unchanged pages after (days)"), min_value=1, max_value=365)

    def __init__(self, source: Source, user: Any, data: Any) -> None:
        self.source, self.user, product = source, user, source.product
        initial = {name: getattr(source, name) for name in ("follow_links", "column", "encoding", "include", "exclude")}
        initial |= {"incremental": product.incremental, "recheck_days": product.recheck_days}
        super().__init__(data, initial=initial | {"address": shown(source.address)})

    def clean_address(self) -> str:
        """A file that the operator has named may stay, but only exactly as it is read now."""
        if not {"address", "column"} & set(self.changed_data):
            return self.source.address
        address = self.cleaned_data["address"]
        with as_validation_error():
            return address and check_source(address, folder=self.source.product.folder_of(self.user))

    def clean_include(self) -> str:
        return self._patterns("include")

    def clean_exclude(self) -> str:
        return self._patterns("exclude")

    def _patterns(self, name: str) -> str:
        with as_validation_error():
            read_patterns(self.cleaned_data[name])
        return self.cleaned_data[name]

    def save(self) -> None:
        values = self.cleaned_data
        with exclusive():
            product = Product.objects.get(pk=self.source.product_id)
            how = {name: values[name] for name in ("column", "encoding", "follow_links")}
            keep_source(product, values["address"], **how)
            set_patterns(product, include=values["include"], exclude=values["exclude"])
            change_product(product, **{name: values[name] for name in ("incremental", "recheck_days")})


@screen("source/", "source", perm="knugi.change_product")
@exclusive_post
def source_page(request: Any) -> HttpResponse:
    template, title = "knugi/sources/source.html", _("URL source")
    if not (product := chosen_product(request)):
        return render_page(request, template, title)
    source, here = Source.of(product), admin_url("source", product_id=product.pk)
    if request.POST.get("action") == "sync":
        if source.address:
            start_sync(product, owner=request.user)
        return redirect(here)
    if request.POST.get("action") == "retire":
        _retire(request, product)
        return redirect(here)
    form = SourceForm(source, request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        form.save()
        messages.success(request, _("Saved."))
        return redirect(here)
    task = _last_sync(source)
    lines = list(task.lines.reverse()[:_LOG_LINES])[::-1] if task else []
    held = missing_pages(product.pk).order_by("url").values_list("url", flat=True)
    context = {"form": form, "task": task, "lines": lines, "held_count": held.count(), "held_urls": held[:_HELD_SHOWN]}
    return render_page(request, template, title, product=product, source=source, **context)


def _retire(request: Any, product: Product) -> None:
    try:
        count = retire_missing(product, at_most=parse_id(request.POST.get("count", "")))
    except Refusal as refusal:
        messages.error(request, say(refusal.message))
    else:
        start_sync(product, owner=request.user)
        messages.success(request, say(Message("Pages retired: %(count)s.", count=count)))


def _last_sync(source: Source) -> Task | None:
    syncs = Q(options__sync=True) | Q(options__keep=True, options__dry_run=False)
    tasks = Task.objects.filter(syncs, product=source.product, kind=Task.Kind.IMPORT, options__source=source.address)
    return tasks.order_by("-id").first() if source.address else None
