"""What a pipeline calls with a product's deploy token: start a crawl or a comparison, and poll for its verdict."""

import json
import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from knugi.comparisons.outcome import ComparisonOutcome, summary
from knugi.comparisons.starting import Busy, start_comparison
from knugi.crawl.deploy_hook import call_hook, note_use, product_for
from knugi.crawl.gate import CrawlGate
from knugi.failures import describe
from knugi.messages import Refusal
from knugi.models import Finding, Product, Run, Task
from knugi.models.fields import say

logger = logging.getLogger(__name__)

MAX_HOOK_BYTES = 1024 * 1024

_View = Callable[..., HttpResponse]


class _TooLarge(Exception):
    pass


def _with_token(method: str) -> Callable[[_View], _View]:
    """The view gets the product in place of its id, and whatever goes wrong is answered in JSON."""

    def decorate(view: _View) -> _View:
        @wraps(view)
        def guarded(request: HttpRequest, product_id: str, **others: str) -> HttpResponse:
            if request.method != method:
                return _error(405, f"Use {method}.", {"Allow": method})
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            try:
                if scheme.lower() == "bearer" and (product := product_for(int(product_id), token.strip())):
                    return view(request, product, **others)
            except _TooLarge:
                return _error(413, f"The body is larger than {MAX_HOOK_BYTES} bytes.")
            except Busy as busy:
                return _error(429, str(busy), {"Retry-After": "60"})
            except Refusal as refusal:
                return _error(400, str(refusal))
            except DatabaseError as error:
                logger.error("%s", describe(error))
                return _error(503, "The database is unavailable. Try again later.")
            return _error(401, "Send this product's token as Authorization: Bearer.", {"WWW-Authenticate": "Bearer"})

        return csrf_exempt(never_cache(guarded))

    return decorate


@_with_token("POST")
def crawl(request: HttpRequest, product: Product) -> HttpResponse:
    payload = _payload(request)
    urls = None if payload is None else payload.get("urls", [])
    if not isinstance(urls, list) or not all(isinstance(url, str) for url in urls):
        raise Refusal('The body must be empty, or JSON such as {"urls": ["https://example.com/"]}.')
    call = call_hook(product, urls)
    answer = {"run": call.run.pk, "pages": call.run.total, "joined": call.joined, "ignored": call.ignored}
    return JsonResponse(answer, status=202)


@_with_token("POST")
def compare(request: HttpRequest, product: Product) -> HttpResponse:
    payload = _payload(request) or {}
    if not isinstance(address := payload.get("address"), str):
        raise Refusal('The body must be JSON such as {"address": "https://staging.example.com/"}.')
    task = start_comparison(product, address, limit=payload.get("limit"), trigger=Task.Trigger.HOOK)
    note_use(product)
    return JsonResponse({"task": task.pk}, status=202)


@_with_token("GET")
def verdict(request: HttpRequest, product: Product, task_id: str) -> HttpResponse:
    """Only of what the product's own hook started."""
    if (level := request.GET.get("fail_on", "error")) not in Finding.Severity.values:
        raise Refusal("fail_on must be error, warning or notice.")
    started = product.tasks.filter(trigger=Task.Trigger.HOOK, kind__in=(Task.Kind.CRAWL, Task.Kind.COMPARE))
    if not (task := started.filter(pk=int(task_id)).first()):
        return _error(404, "This product's hook has started no such task.")
    answer: dict[str, Any] = {"task": task.pk, "state": task.state, "done": task.done, "total": task.total}
    gate = CrawlGate(Run.objects.get(pk=task.pk), level) if task.kind == Task.Kind.CRAWL else None
    if task.is_live or (gate and gate.is_pending):
        return JsonResponse(answer | {"verdict": "pending", "text": ""})
    if not gate:
        outcome = ComparisonOutcome(task)
        return JsonResponse(answer | outcome.as_json(level) | {"text": summary(outcome)})
    reason = gate.why_failing()
    text = "\n".join([*gate.lines(), say(reason)]).strip()
    return JsonResponse(answer | {"verdict": "failed" if reason else "passed", "text": text})


def _payload(request: HttpRequest) -> dict[str, Any] | None:
    """None unless it is a JSON object or empty. Unknown keys are let be, since deploy services send their own."""
    if len(body := request.read(MAX_HOOK_BYTES + 1)) > MAX_HOOK_BYTES:
        raise _TooLarge
    try:
        payload = json.loads(body.strip() or b"{}")
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


def _error(status: int, text: str, headers: dict[str, str] | None = None) -> JsonResponse:
    return JsonResponse({"error": text}, status=status, headers=headers)
