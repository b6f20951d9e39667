"""How the columns of exports and of query views are read from the models."""

from typing import Any

from django.db.models import Case, F, TextField, Value, When
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Coalesce, NullIf
from django.db.models.lookups import Exact

from knugi.models.findings import Finding
from knugi.models.pages import Page, Result
from knugi.models.tasks import Task


def _text(*choices: Any) -> Coalesce:
    """The first that is not null, or else the empty text."""
    return Coalesce(*choices, Value(""), output_field=TextField())


def _flag(fact: str) -> Case:
    return Case(When(Exact(KeyTextTransform(fact, "facts__data"), "true"), then=True), default=False)


_PAGES_DECODED_URL = NullIf("page__decoded_url", Value(""))
_OF_ANY_MODEL = {
    "product": F("product__name"),
    "url": F("page__url"),
    "decoded_url": _text(_PAGES_DECODED_URL, "page__url"),
    "job": F("job_name"),
}
_BY_MODEL: dict[Any, dict[str, Any]] = {
    Page: {"url": F("url"), "decoded_url": _text(NullIf("decoded_url", Value("")), "url")},
    Result: {
        **{
            fact: _text(KeyTextTransform(fact, "facts__data"))
            for fact in ("title", "description", "canonical", "h1", "lang")
        },
        **{fact: _flag(fact) for fact in ("noindex", "jsonld_invalid")},
        "schema_types": F("facts__data__schema_types"),
    },
    Finding: {
        "url": _text("page__url", "subject"),
        "decoded_url": _text(_PAGES_DECODED_URL, "page__url", "subject"),
        "clicks": F("page__clicks"),
    },
    Task: {"product": _text("product__name"), "owner": _text("owner__username")},
}


def column(model: Any, name: str) -> Any:
    """The expression for a column. One that is not listed above is the model's field of that name."""
    return _BY_MODEL.get(model, {}).get(name) or _OF_ANY_MODEL.get(name) or F(name)


def is_time(name: str) -> bool:
    return name.endswith("_at") or name == "lastmod"
