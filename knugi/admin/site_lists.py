"""Adding many sites: paste or upload their list, look at the preview, and confirm."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import render_page
from knugi.admin.product_forms import SiteOptionsForm
from knugi.admin.screens import screen
from knugi.admin.sources import EncodingField
from knugi.models.fields import as_validation_error, say
from knugi.onboarding.importing import import_sites, plan_import
from knugi.onboarding.site_list import ListedSite, read_site_list
from knugi.sources.formats import MAX_BYTES


class SiteListForm(SiteOptionsForm):
    """When it is valid, `plan` is the preview."""

    text = forms.CharField(
        label=_("Sites"),
        required=False,
        strip=False,
        widget=forms.Textarea(attrs={"rows": 8, "spellcheck": "false"}),
        help_text=_(
            "One site on each line, or rows copied from a spreadsheet. The headers are URL and, if wanted, Name, "
            "Client and Run days."
        ),
    )
    file = forms.FileField(label=_("Or a file"), required=False, help_text=_("Text, CSV, TSV or xlsx."))
    encoding = EncodingField()
    field_order = ["text", "file", "encoding"]

    def __init__(self, user: Any, *args: Any) -> None:
        super().__init__(user, *args)
        self.fields["client"].help_text = _("For the rows that name none.")

    def clean(self) -> None:
        if self.errors:
            return
        text, file = self.cleaned_data["text"], self.cleaned_data["file"]
        if bool(text.strip()) == bool(file):
            raise forms.ValidationError({"text": _("Paste the sites or choose a file, but not both.")})
        with as_validation_error("file" if file else "text"):
            data, encoding = (
                (file.read(MAX_BYTES + 1), self.cleaned_data["encoding"]) if file else (text.encode(), "utf-8")
            )
            self.plan = plan_import(read_site_list(data, encoding), self.user, **self.options())


@screen("knugi/product/import/", "import_products", perm="knugi.add_product")
def import_products(request: Any) -> HttpResponse:
    if "confirmed_list" in request.POST:
        return _confirm(request)
    form = SiteListForm(request.user, *([request.POST, request.FILES] if request.method == "POST" else []))
    preview = {}
    if form.is_valid():
        listed = [[site.row for site in form.plan.new], form.options()]
        preview = {"plan": form.plan, "listed": signing.dumps(listed, salt=_salt(request), compress=True)}
    return render_page(request, "knugi/products/import.html", _("Add many sites"), form=form, **preview)


def _confirm(request: Any) -> HttpResponse:
    """The preview carries its rows and options, since a browser does not send a file twice."""
    try:
        rows, options = signing.loads(request.POST["confirmed_list"], salt=_salt(request))
    except signing.BadSignature as error:
        raise BadRequest("The form is damaged") from error
    done = import_sites([ListedSite(*row) for row in rows], request.user, **options)
    if done.new:
        words = _("Products added: %(count)s. Knugi is finding their URLs, and crawls them from the next hourly pass.")
        messages.success(request, words % {"count": len(done.new)})
    if done.known:
        messages.info(request, _("Sites that were already watched: %(count)s.") % {"count": len(done.known)})
    for row in done.rejected:
        messages.warning(request, f"{row.text}: {say(row.reason)}")
    return redirect("admin:knugi_product_changelist")


def _salt(request: Any) -> str:
    """The options in a preview are those that this user was allowed."""
    return f"{__name__}:{request.user.pk}:{request.user.is_superuser}"
