"""A product's alert channels, what they have carried lately, and its deploy hook."""

import shlex
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import chosen_product, parse_id, render_page
from knugi.admin.channel_forms import ChannelForm, EditChannelForm
from knugi.admin.screens import screen
from knugi.alerts.channels import remove_channel, send_test
from knugi.alerts.undelivered import may_send_again, send_again
from knugi.alerts.wording import summary
from knugi.console_links import admin_url
from knugi.crawl.deploy_hook import hook_url, issue_token, revoke_token
from knugi.db.locking import exclusive
from knugi.messages import Refusal
from knugi.models import Product
from knugi.models.alerts import Channel, Delivery
from knugi.models.api_access import DeployHook
from knugi.models.fields import say

_RECENT = 20
_PERMISSIONS = {
    "add": "knugi.add_channel",
    "test": "knugi.change_channel",
    "rename": "knugi.change_channel",
    "remove": "knugi.delete_channel",
    "issue": "knugi.change_product",
    "revoke": "knugi.change_product",
}


@screen("alerts/", "alerts", perm="knugi.view_channel")
def alerts(request: Any) -> HttpResponse:
    product = chosen_product(request)
    if product is None:
        return render_page(request, "knugi/alerts/page.html", _("Alerts"))
    if request.method != "POST":
        may_edit = "channel" in request.GET and request.user.has_perm(_PERMISSIONS["rename"])
        editing = EditChannelForm(_chosen_channel(request, product)) if may_edit else None
        return _page(request, product, editing=editing)
    action = request.POST.get("action")
    if action not in _PERMISSIONS:
        raise BadRequest("Unknown action")
    if not request.user.has_perm(_PERMISSIONS[action]):
        raise PermissionDenied
    return _act(request, product, action) or redirect(admin_url("alerts", product_id=product.pk))


@screen("alerts/send-again/", "alerts_send_again", perm="knugi.change_channel")
def alerts_send_again(request: Any) -> HttpResponse:
    """Leads back to the dashboard, or to the Alerts screen of the product that the address names."""
    if request.method == "POST":
        given = request.POST.get("channel")
        channel = get_object_or_404(Channel.objects.visible_to(request.user), pk=parse_id(given)) if given else None
        if not may_send_again(request.user, channel):
            raise PermissionDenied
        try:
            if count := send_again(channel):
                messages.success(request, gettext("Messages delivered: %(count)s") % {"count": count})
            else:
                messages.info(
                    request, gettext("Nothing is left to send: the channel has had this news, or later news.")
                )
        except Refusal as refusal:
            messages.error(request, say(refusal.message))
    product = request.GET.get("product_id")
    return redirect(admin_url("alerts", product_id=parse_id(product)) if product else admin_url("index"))


def _act(request: Any, product: Product, action: str) -> HttpResponse | None:
    match action:
        case "add":
            form = ChannelForm(request.user, product, request.POST)
            if not (channel := form.save()):
                return _page(request, product, form=form)
            messages.success(request, gettext("The channel is added. Send it a test to be sure."))
            if channel.service != form.cleaned_data["kind"]:
                note = gettext("The address is one of %(service)s, so the channel is added as that.")
                messages.info(request, note % {"service": channel.service.label})
        case "rename":
            with exclusive():
                editing = EditChannelForm(_chosen_channel(request, product), request.POST)
                if not editing.is_valid():
                    return _page(request, product, editing=editing)
                editing.save()
            messages.success(request, gettext("The channel is saved."))
        case "test":
            try:
                send_test(_chosen_channel(request, product))
                messages.success(request, gettext("The test was delivered."))
            except Refusal as refusal:
                messages.error(request, say(refusal.message))
        case "remove":
            remove_channel(_chosen_channel(request, product))
            messages.success(request, gettext("The channel is removed."))
        case "issue" if "first" in request.POST and DeployHook.objects.filter(product=product).exists():
            messages.error(request, gettext("A token was made after you opened this page, so nothing was changed."))
        case "issue":
            # Not by a redirect, which would have to keep the token in a cookie or the session.
            return _page(request, product, token=issue_token(product))
        case "revoke":
            revoke_token(product)
            messages.success(request, gettext("The token is revoked."))
    return None


def _channels(request: Any, product: Product) -> QuerySet[Channel]:
    """A channel that covers no product any more is listed with each, so that it can be removed."""
    visible = Channel.objects.visible_to(request.user)
    return visible.listening_to(product) | visible.of_former_clients()


def _chosen_channel(request: Any, product: Product) -> Channel:
    given = request.POST if request.method == "POST" else request.GET
    return get_object_or_404(_channels(request, product), pk=parse_id(given.get("channel", "")))


def _page(
    request: Any,
    product: Product,
    *,
    form: ChannelForm | None = None,
    editing: EditChannelForm | None = None,
    token: str = "",
) -> HttpResponse:
    deliveries = Delivery.objects.visible_to(request.user).filter(Q(product=product) | Q(product=None))
    failed = Delivery.objects.troubled().filter(channel=OuterRef("pk"))
    recent = deliveries.select_related("channel").order_by("-id")[:_RECENT]
    return render_page(
        request,
        "knugi/alerts/page.html",
        _("Alerts"),
        product=product,
        channels=_channels(request, product).annotate(trouble=Subquery(failed.order_by("-id").values("error")[:1])),
        form=form or ChannelForm(request.user, product),
        editing=editing,
        deliveries=[
            (each, summary(each), each.can_be_sent_again and may_send_again(request.user, each.channel))
            for each in recent
        ],
        hook=DeployHook.objects.filter(product=product).first(),
        token=token,
        curl=f'curl --fail -X POST -H "Authorization: Bearer $KNUGI_TOKEN" {shlex.quote(hook_url(product))}',
    )
