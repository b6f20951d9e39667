"""Adding URLs: paste, upload or name them, look at the preview, and confirm."""

import io
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import chosen_product, render_page
from knugi.admin.screens import screen
from knugi.admin.sources import ADDRESS_HELP, EncodingField, column_field, follow_links_field
from knugi.messages import Refusal
from knugi.models import Product, Task
from knugi.models.fields import as_validation_error, say
from knugi.sources.addresses import shown
from knugi.sources.formats import MAX_BYTES
from knugi.sources.formats.encodings import ENCODINGS
from knugi.sources.import_request import ImportRequest, awaits_confirmation, confirm, preview_again
from knugi.sources.summary import ImportSummary


class ImportForm(forms.Form):
    """Each way has a `source`. When the form is valid, `request` is the preview to start."""

    def __init__(self, product: Product, user: Any, *args: Any) -> None:
        super().__init__(*args)
        self.product, self.folder = product, product.folder_of(user)

    def clean(self) -> None:
        if not self.errors:
            with as_validation_error("source"):
                self.request = ImportRequest(self.product, folder=self.folder, dry_run=True, **self.arguments())

    def arguments(self) -> dict[str, Any]:
        return self.cleaned_data


class PasteForm(ImportForm):
    title = _("Paste")
    source = forms.CharField(
        label=_("URLs"),
        strip=False,
        widget=forms.Textarea(attrs={"rows": 12, "spellcheck": "false", "autofocus": True, "data-as-file": True}),
        help_text=_("One URL on each line. Rows copied from a spreadsheet work too."),
    )
    column = column_field()

    def __init__(self, product: Product, user: Any, data: Any = None, files: Any = None) -> None:
        if files and "source" in files:  # console.js sends a long text this way
            data = data.dict() | {"source": files["source"].read(MAX_BYTES + 1).decode(errors="replace")}
        super().__init__(product, user, data)

    def arguments(self) -> dict[str, Any]:
        return self.cleaned_data | {"source": io.BytesIO(self.cleaned_data["source"].encode())}


class UploadForm(ImportForm):
    title = _("From a file")
    source = forms.FileField(label=_("File"), help_text=_("Text, CSV, TSV, xlsx or a sitemap, of up to 50 MB."))
    column = column_field()
    encoding = EncodingField()

    def arguments(self) -> dict[str, Any]:
        return self.cleaned_data | {"name": self.cleaned_data["source"].name}


class AddressForm(ImportForm):
    title = _("From a site")
    source = forms.CharField(label=_("Address"), help_text=ADDRESS_HELP)
    follow_links = follow_links_field()
    keep = forms.BooleanField(
        label=_("Keep it as this product's source"),
        required=False,
        help_text=_("It is then read again on every run day, in place of any other source."),
    )
    column = column_field()
    encoding = EncodingField()


WAYS: dict[str, Any] = {"paste": PasteForm, "upload": UploadForm, "address": AddressForm}


@screen("import/", "import_urls", perm="knugi.add_page")
def import_urls(request: Any) -> HttpResponse:
    product, form = chosen_product(request), None
    way = request.GET["way"] if request.GET.get("way") in WAYS else "paste"
    if product:
        form = WAYS[way](product, request.user, *([request.POST, request.FILES] if request.method == "POST" else []))
        form.initial = {"source": shown(product.address)} if way == "address" else {}
        if not request.user.has_perm("knugi.change_product"):
            form.fields.pop("keep", None)
        if form.is_valid():
            return redirect("admin:import_preview", form.request.start(request.user).pk)
    ways = {name: each.title for name, each in WAYS.items()}
    return render_page(
        request, "knugi/sources/import.html", _("Add URLs"), product=product, form=form, way=way, ways=ways
    )


@screen("import/<int:pk>/", "import_preview", perm="knugi.add_page")
def import_preview(request: Any, pk: int) -> HttpResponse:
    task = get_object_or_404(Task.objects.visible_to(request.user), pk=pk, kind=Task.Kind.IMPORT, owner=request.user)
    if request.method == "POST":
        if task.options.get("keep") and not request.user.has_perm("knugi.change_product"):
            raise PermissionDenied
        try:
            if "encoding" in request.POST:
                return redirect("admin:import_preview", preview_again(task, request.POST["encoding"]).pk)
            confirm(task)
        except Refusal as refusal:
            messages.error(request, say(refusal.message))
        return redirect(request.path)
    address, outcome = task.options.get("source"), ImportSummary.of(task)
    return render_page(
        request,
        "knugi/sources/preview.html",
        _("Preview") if task.options.get("dry_run") else _("Add URLs"),
        task=task,
        product=task.product,
        origin=shown(address) if address else task.options.get("file"),
        way="address" if address else "upload" if task.options.get("file") else "paste",
        outcome=outcome,
        encodings={outcome.encoding: outcome.encoding} | ENCODINGS,
        confirmable=awaits_confirmation(task),
    )
