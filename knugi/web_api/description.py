"""What the OpenAPI description says of a table: its parameters and its rows."""

from typing import Any

from django.db import models

from knugi.exports.links import LINKS
from knugi.exports.tables import Table
from knugi.models.columns import column
from knugi.web_api.lists import filter_names
from knugi.web_api.paging import PAGE_SIZE

CURSOR_HEADER = "Knugi-Cursor"

_TEXT = {"type": "string"}
_PARAMETERS = {
    "product": "A product's name or id.",
    "since": "Inclusive. Such as 2026-04-01, 2026-04-01T09:30:00Z or 7 days ago.",
    "until": "Exclusive.",
    "cursor": f"The {CURSOR_HEADER} header of an earlier answer.",
}
# A column that is stored as JSON or worked out later has no fixed type in the model, and is left open.
_TYPES: list[tuple[Any, dict[str, Any]]] = [
    (models.BooleanField, {"type": ["boolean", "null"]}),
    (models.IntegerField | models.ForeignKey, {"type": ["integer", "null"]}),
    (models.FloatField, {"type": ["number", "null"]}),
    (models.DateTimeField, {"type": ["string", "null"], "format": "date-time"}),
    (models.CharField | models.TextField, {"type": ["string", "null"]}),
]
_ERRORS = {
    400: "An unknown filter, or a value that it does not take.",
    401: "The token is missing, wrong or revoked.",
    403: "The user's groups may not view this table.",
    404: "The user has no such product.",
    429: "Too many requests. Retry-After gives the seconds to wait.",
}


def describe_table(table: Table) -> dict[str, Any]:
    parameters = _PARAMETERS | dict.fromkeys(filter_names(table), "As in the address of the console's list.")
    row = _object({name: _column_schema(table, name) for name in table.columns})
    next_page = {"type": ["string", "null"], "description": "The address of the next page, or null on the last."}
    page = _object({"items": {"type": "array", "items": row, "maxItems": PAGE_SIZE}, "next": next_page})
    cursor = {"description": "Send it as `cursor` later, to get what has come since.", "schema": _TEXT}
    return {
        "parameters": [
            {"in": "query", "name": name, "description": text, "schema": _TEXT} for name, text in parameters.items()
        ],
        "responses": {
            200: _json("A page of rows.", page) | {"headers": {CURSOR_HEADER: cursor}},
            **{status: _json(text, _object({"error": _TEXT})) for status, text in _ERRORS.items()},
        },
    }


def _column_schema(table: Table, name: str) -> dict[str, Any]:
    if name in table.derived or table is LINKS:
        return {}
    field = column(table.model, name).resolve_expression(table.model.objects.all().query).output_field
    return next((schema for kind, schema in _TYPES if isinstance(field, kind)), {})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
