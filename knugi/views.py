"""What is served without a login: the health check, the deploy hook and refusals."""

import json
import logging

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views import defaults
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from knugi.crawl.deploy_hook import call_hook, product_for
from knugi.failures import describe
from knugi.messages import Refusal
from knugi.models import Pass

logger = logging.getLogger(__name__)

MAX_HOOK_BYTES = 1024 * 1024
_PLAIN = "text/plain; charset=utf-8"


@never_cache
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        Pass.objects.exists()
    except DatabaseError as error:
        logger.error("%s", describe(error))
        return JsonResponse({"status": "unavailable"}, status=503)
    return JsonResponse({"status": "ok"})


@csrf_exempt
@never_cache
def deploy_hook(request: HttpRequest, product_id: str) -> HttpResponse:
    if request.method != "POST":
        return _error(405, "Use POST.", {"Allow": "POST"})
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    try:
        product = product_for(int(product_id), token.strip()) if scheme.lower() == "bearer" else None
        if product is None:
            return _error(401, "Send this product's token as Authorization: Bearer.", {"WWW-Authenticate": "Bearer"})
        body = request.read(MAX_HOOK_BYTES + 1)
        if len(body) > MAX_HOOK_BYTES:
            return _error(413, f"The body is larger than {MAX_HOOK_BYTES} bytes.")
        call = call_hook(product, _named_urls(body))
    except Refusal as refusal:
        return _error(400, str(refusal))
    except DatabaseError as error:
        logger.error("%s", describe(error))
        return _error(503, "The database is unavailable. Try again later.")
    answer = {"run": call.run.pk, "pages": call.run.total, "joined": call.joined, "ignored": call.ignored}
    return JsonResponse(answer, status=202)


def _named_urls(body: bytes) -> list[str]:
    """Other keys are let be, since deploy services send a payload of their own."""
    try:
        payload = json.loads(body.strip() or b"{}")
    except (ValueError, RecursionError):
        payload = None
    urls = payload.get("urls", []) if isinstance(payload, dict) else None
    if not isinstance(urls, list) or not all(isinstance(url, str) for url in urls):
        raise Refusal('The body must be empty, or JSON such as {"urls": ["https://example.com/"]}.')
    return urls


def _error(status: int, text: str, headers: dict[str, str] | None = None) -> JsonResponse:
    return JsonResponse({"error": text}, status=status, headers=headers)


def locked_out(request: HttpRequest, *details: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = render(request, "knugi/locked_out.html", {"minutes": seconds // 60}, status=429)
    response["Retry-After"] = str(seconds)
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not isinstance(exception, DisallowedHost):
        return defaults.bad_request(request, exception)
    text = gettext("Knugi does not answer to this host name. Set KNUGI_BASE_URL to the address that people open.")
    return HttpResponse(text, _PLAIN, status=400)
