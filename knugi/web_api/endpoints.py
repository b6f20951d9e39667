"""The API's operations, who may call them and how often."""

import threading
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError
from ninja.security import APIKeyQuery, HttpBearer
from ninja.throttling import SimpleRateThrottle

from knugi.exports.exporting import EXPORTS
from knugi.exports.tables import Table
from knugi.messages import Refusal
from knugi.models import Product
from knugi.models.api_access import ApiToken, ShareLink
from knugi.models.fields import say
from knugi.web_api.credentials import authenticate
from knugi.web_api.description import CURSOR_HEADER, describe_table
from knugi.web_api.paging import read_rows
from knugi.web_api.share_links import shared_csv

READABLE = {"products": Table(Product, "created_at", ("id", "name", "address", "created_at")), **EXPORTS}


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        return authenticate(ApiToken, token.strip())


class ShareKey(APIKeyQuery):
    def authenticate(self, request: HttpRequest, key: str | None) -> ShareLink:
        if link := authenticate(ShareLink, key or ""):
            return link
        raise Http404


class RateLimit(threading.local, SimpleRateThrottle):
    """Per user, with tokens and share links counted apart. The base class keeps each request's state on itself."""

    def get_cache_key(self, request: Any) -> str:
        return f"rate-{request.auth._meta.model_name}-{request.auth.user_id}"


# There is no page of interactive documentation, whose scripts the Content-Security-Policy would refuse.
api = NinjaAPI(title="Knugi", version="1", auth=Token(), throttle=RateLimit("300/min"), docs_url=None)
api.add_decorator(never_cache, mode="view")


def _add_table(name: str, table: Table) -> None:
    @api.get(f"/{name}", operation_id=name, url_name=name, summary=name, openapi_extra=describe_table(table))
    def read(request: Any, response: HttpResponse) -> dict[str, Any]:
        page = read_rows(request.auth.user, table, request.GET)
        following = request.GET.copy()
        following["cursor"] = response[CURSOR_HEADER] = page.cursor
        next_page = request.build_absolute_uri(f"?{following.urlencode()}") if page.has_more else None
        return {"items": page.items, "next": next_page}


for _name, _table in READABLE.items():
    _add_table(_name, _table)


@api.get(
    "/shared.csv",
    auth=ShareKey(),
    throttle=RateLimit("60/min"),
    operation_id="shared",
    summary="A share link",
    openapi_extra={"responses": {200: {"content": {"text/csv": {}}}}},
)
def shared(request: Any) -> HttpResponse:
    return HttpResponse(shared_csv(request.auth), "text/csv; charset=utf-8", headers={"X-Robots-Tag": "none"})


def error(request: HttpRequest, status: int, text: str) -> HttpResponse:
    return api.create_response(request, {"error": text}, status=status)


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Any) -> HttpResponse:
    return error(request, 400, say(refusal.message))


@api.exception_handler(AuthenticationError)
def _unauthenticated(request: HttpRequest, exception: Any) -> HttpResponse:
    response = error(request, 401, "Send a valid token as Authorization: Bearer TOKEN.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, exception: Any) -> HttpResponse:
    return error(request, 403, "This user's groups may not view this table.")


@api.exception_handler(Http404)
def not_found(request: HttpRequest, exception: Any) -> HttpResponse:
    return error(request, 404, "There is no such table, product or share link.")


@api.exception_handler(HttpError)
def _other_error(request: HttpRequest, exception: Any) -> HttpResponse:
    return error(request, exception.status_code, str(exception))
