"""The search of a list by its pages' URL or title."""

from contextlib import suppress
from typing import Any

from django.contrib import admin
from django.core.exceptions import BadRequest
from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from knugi.messages import Refusal
from knugi.models import Page
from knugi.net.urls import normalise

# SQLite limits the length of a pattern and the depth of a condition, to which each word adds.
_SEARCH_LENGTH, _SEARCH_WORDS = 8192, 200


def check_address(request: HttpRequest) -> None:
    """Refuse what a database would raise on."""
    if "%00" in request.get_full_path():  # PostgreSQL takes none in a value
        raise BadRequest("NUL in the address")
    for search in (request.GET.get("q", ""), request.GET.get("term", "")):
        if len(search) > _SEARCH_LENGTH or len(search.split()) > _SEARCH_WORDS:
            raise BadRequest("The search is too long")


class SearchByPage(admin.ModelAdmin):
    search_fields = ["page__url"]
    search_help_text = _("URL or title")

    def get_search_results(self, request: Any, queryset: Any, search_term: str) -> tuple[Any, bool]:
        term = search_term.strip()
        return queryset.filter(self.matching(term)) if term else queryset, False

    def matching(self, term: str) -> Q:
        return _matching(term, "" if self.model is Page else "page__")


def _matching(term: str, path: str) -> Q:
    """The page at `path` has `term` in its URL, however that is spelt, or in its title."""
    if "://" in term:
        with suppress(Refusal):
            return Q((f"{path}url__icontains", normalise(term)))
    url = "url" if term.isascii() else "decoded_url"
    return Q((f"{path}{url}__icontains", term)) | Q((f"{path}title__icontains", term))
