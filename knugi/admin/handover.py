"""Keeping or ending what former members set up."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from knugi.admin.base import render_page
from knugi.admin.screens import screen
from knugi.db.locking import exclusive
from knugi.teams.handover import end, keep, leftovers


@screen("handover/", "handover", superuser=True)
def handover(request: Any) -> HttpResponse:
    if request.method != "POST":
        return render_page(request, "knugi/teams/handover.html", _("Left by former members"), leftovers=leftovers())
    try:
        with exclusive():
            for leftover in leftovers():
                if leftover.key == request.POST.get("keep"):
                    keep(leftover, request.user)
                    messages.success(request, _("It is kept, in your name."))
                elif leftover.key == request.POST.get("end"):
                    end(leftover)
                    messages.success(request, _("It is stopped."))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    return redirect("admin:handover")


def to_handover(request: Any) -> HttpResponse | None:
    """Where to go after saving users or members, if there is something to decide."""
    return redirect("admin:handover") if request.user.is_superuser and leftovers() else None
