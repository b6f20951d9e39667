"""What lets a program in: tokens for the API and the deploy hook, and share links. Only their hashes are stored."""

import hashlib
import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.models.fields import Validated
from knugi.models.products import Product, one_line


def new_secret() -> str:
    return f"knugi_{secrets.token_urlsafe(32)}"


def hash_of(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Credential(Validated):
    name = models.CharField(_("name"), max_length=100, blank=True, validators=[one_line])
    secret_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True
        ordering = ["id"]
        default_permissions = ()  # it opens nothing that its user cannot see anyway

    def __str__(self) -> str:
        return f"#{self.pk} {self.name}".rstrip()


class ApiToken(Credential):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")

    class Meta(Credential.Meta):
        db_table = "api_tokens"


class ShareLink(Credential):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="share_links")
    table = models.CharField(max_length=30)
    # Null for a list of all the user's products.
    product = models.ForeignKey(Product, models.CASCADE, null=True, blank=True, related_name="+")
    # The list's filters, search and order, as a query string.
    filters = models.TextField(blank=True)
    # Of the sentences in its rows.
    language = models.CharField(max_length=10)

    class Meta(Credential.Meta):
        db_table = "share_links"


class DeployHook(models.Model):
    """Lets whoever holds the token start a crawl or a comparison of one product, and read its verdict."""

    product = models.OneToOneField(Product, models.CASCADE, related_name="deploy_hook")
    token_hash = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "deploy_hooks"
        default_permissions = ()  # the product's own apply

    def __str__(self) -> str:
        return f"deploy hook of product {self.product_id}"
