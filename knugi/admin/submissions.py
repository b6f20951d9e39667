"""Every form acts once: a double click or a reload gets the answer to the first request.

`{% csrf_token %}` gives each rendered form a random id. A POST repeats another if it has the same id and content, so a
corrected form or another button is no repeat. A POST without an id, as from a script, always acts.
"""

import hashlib
import json
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.contrib.messages.storage.cookie import MessageDecoder, MessageEncoder
from django.forms import BaseForm
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.response import SimpleTemplateResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from knugi.admin.base import render_page
from knugi.admin.fields import cipher
from knugi.models import HistoryEntry
from knugi.models.submissions import Submission

FORM_ID = "_form_id"
# How long a repeat is shown the first answer. Later it is only told that the form was sent.
ANSWER_LIFE = timedelta(minutes=1)
# Longer than a login lasts. The next login makes the CSRF token of every older form invalid.
RECORD_LIFE = timedelta(days=30)
# How long a repeat waits for the first request, whose process may have died.
MOST_WAIT = timedelta(seconds=45)
_POLL_SECONDS = 0.1


def act_once(request: Any, act: Callable[[], Any]) -> Any:
    """The answer of `act`, which is not called for a repeat."""
    if FORM_ID not in request.POST:
        return act()
    fingerprint = _fingerprint(request)
    while True:
        submission, is_first = Submission.objects.get_or_create(pk=hashlib.sha256(fingerprint.encode()).hexdigest())
        if is_first:
            return _act_and_record(request, act, submission, fingerprint)
        if submission.location:
            return _repeat(request, submission, fingerprint)
        if timezone.now() - submission.sent_at > MOST_WAIT:
            page = render_page(request, "knugi/already_sent.html", _("This form was already sent"))
            page.status_code = 409
            return page
        time.sleep(_POLL_SECONDS)


def _fingerprint(request: Any) -> str:
    files = []
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            files.append((name, hashlib.file_digest(upload, "sha256").hexdigest()))
            upload.seek(0)
    content = [request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _act_and_record(request: Any, act: Callable[[], Any], submission: Submission, fingerprint: str) -> Any:
    """A form that was refused, or that raised, leaves no record and can be sent again as it is."""
    earlier = len(_pending_messages(request))
    try:
        response = act()
        said = _pending_messages(request)[earlier:]
        if response.streaming or _is_refusal(response, said):
            submission.delete()
            return response
        if isinstance(response, SimpleTemplateResponse):
            response.render()
    except BaseException:
        submission.delete()
        raise
    answer = {
        "response": {"content": response.text, "status": response.status_code, "headers": dict(response.headers)},
        "messages": said if "Location" in response else [],  # a page shows its own
    }
    submission.answer = cipher(fingerprint).encrypt(json.dumps(answer, cls=MessageEncoder).encode()).decode()
    submission.location, submission.sent_at = response.get("Location", request.get_full_path()), timezone.now()
    submission.save()
    Submission.objects.filter(sent_at__lt=timezone.now() - ANSWER_LIFE).exclude(answer="").update(answer="")
    Submission.objects.filter(sent_at__lt=timezone.now() - RECORD_LIFE).delete()
    return response


def _is_refusal(response: Any, said: list[Message]) -> bool:
    if response.status_code != 200:
        return bool(response.status_code >= 400)
    context = getattr(response, "context_data", None) or {}
    forms = [value for value in context.values() if isinstance(value, BaseForm)]
    # Django's own screens gather the errors of their forms as "errors".
    has_errors = context.get("errors") or any(form.errors for form in forms)
    return bool(has_errors) or any(message.level == messages.ERROR for message in said)


def _repeat(request: Any, submission: Submission, fingerprint: str) -> HttpResponse:
    is_recent = submission.answer and timezone.now() - submission.sent_at <= ANSWER_LIFE
    answer = is_recent and json.loads(cipher(fingerprint).decrypt(submission.answer), cls=MessageDecoder)
    if not answer or ("Location" not in answer["response"]["headers"] and _has_changed_since(submission)):
        messages.info(request, _("This form was already sent, so nothing was done again."))
        return redirect(submission.location)
    pending = _pending_messages(request)  # the browser may have taken the first answer's cookie
    for message in answer["messages"]:
        if message not in pending:
            messages.add_message(request, message.level, message.message)
    return HttpResponse(**answer["response"])


def _has_changed_since(submission: Submission) -> bool:
    """A stored page may then be untrue, as when it shows a token that has been revoked."""
    latest = HistoryEntry.objects.order_by("-pk").first()
    return latest is not None and latest.made_at > submission.sent_at


def _pending_messages(request: Any) -> list[Message]:
    """They stay for the next page."""
    storage: Any = messages.get_messages(request)
    pending = list(storage)
    for message in pending:
        message.message = str(message)  # Django stores a message that was read without resolving a lazy translation
    storage.used = False
    return pending
