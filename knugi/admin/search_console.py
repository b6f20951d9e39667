"""A product's Search Console screen: uploading a download, and connecting a service account."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import chosen_product, render_page
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.messages import Message, Refusal
from knugi.models import Product
from knugi.models.fields import say
from knugi.models.google import GoogleConnection
from knugi.search_console.download import import_download
from knugi.search_console.google.client import MAX_KEY_BYTES
from knugi.search_console.google.connecting import (
    StoredWithoutAccess,
    check_access,
    connect,
    disconnect,
    open_troubles,
    readings_of,
    sites_to_read,
)
from knugi.search_console.google.reading import read_now
from knugi.sources.formats import MAX_BYTES


class DownloadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_("In Search Console, open Performance and choose Export. Upload the zip, xlsx or CSV as it is."),
    )


class KeyForm(forms.Form):
    """Only a superuser is offered the stored keys, since anyone else could name another client's site as theirs."""

    key = forms.FileField(
        label=_("Key file"), required=False, help_text=_("The service account’s JSON key. It is never shown again.")
    )
    stored = forms.ChoiceField(label=_("Or a stored key"), required=False)
    property = forms.CharField(
        label=_("Property (optional)"),
        required=False,
        max_length=2048,
        help_text=_("Leave this empty, and Knugi finds it. Or give https://example.com/ or sc-domain:example.com."),
    )

    def __init__(self, user: Any, *args: Any) -> None:
        super().__init__(*args)
        sharing = defaultdict(list)
        if user.is_superuser:
            for each in GoogleConnection.objects.select_related("product").order_by("pk"):
                sharing[each.email, each.token_uri, each.private_key].append(each)
        self._stored = {str(first.pk): first for first, *_others in sharing.values()}
        if self._stored:
            choices = [(str(same[0].pk), _key_label(same)) for same in sharing.values()]
            self.fields["stored"].choices = [("", "–"), *choices]  # type: ignore[attr-defined]
        else:
            del self.fields["stored"]

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["key"]) == bool(self.cleaned_data.get("stored")):
            self.add_error("key", _("Choose one key."))

    def chosen_key(self) -> bytes | GoogleConnection:
        file = self.cleaned_data["key"]
        return file.read(MAX_KEY_BYTES + 1) if file else self._stored[self.cleaned_data["stored"]]


def _key_label(connections: list[GoogleConnection]) -> str:
    return f"{connections[0].email} ({Truncator(', '.join(each.product.name for each in connections)).chars(40)})"


@screen("search-console/", "search_console", perm="knugi.change_product")
def search_console(request: Any) -> HttpResponse:
    product, action = chosen_product(request), request.POST.get("do")
    sent = (request.POST, request.FILES)
    download = DownloadForm(*(sent if action == "upload" else ()))
    key = KeyForm(request.user, *(sent if action == "connect" else ()))
    if request.method == "POST" and product and not (download.errors or key.errors):
        try:
            messages.success(request, say(_act(request, product, download, key)))
        except StoredWithoutAccess as refusal:
            messages.warning(request, say(refusal.message))
        except Refusal as refusal:
            if download.is_bound:
                download.add_error("file", say(refusal.message))
            elif key.is_bound:
                key.add_error(None, say(refusal.message))
            else:
                messages.error(request, say(refusal.message))
        if not (download.errors or key.errors):
            return redirect(admin_url("search_console", product_id=product.pk))
    return render_page(
        request,
        "knugi/search_console/page.html",
        "Search Console",
        product=product,
        download_form=download,
        key_form=key,
        connection=GoogleConnection.objects.filter(product=product).defer("private_key").first(),
        sites=product and sites_to_read(product),
        trouble=product and open_troubles(product).first(),
        task=product and readings_of(product).order_by("pk").last(),
    )


def _act(request: Any, product: Product, download: DownloadForm, key: KeyForm) -> Message:
    match request.POST.get("do"):
        case "upload":
            return import_download(product, download.cleaned_data["file"].read(MAX_BYTES + 1))
        case "disconnect":
            return disconnect(product)
        case "connect":
            among = Product.objects.visible_to(request.user)
            words = connect(product, key.chosen_key(), key.cleaned_data["property"], among)
        case "test":
            words = check_access(product)
        case _:
            raise BadRequest("No such action")
    read_now(product, request.user)
    return words
