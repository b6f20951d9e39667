import hashlib
import secrets

from django.db import models
from django.utils import timezone

from knugi.models.products import Product


def new_secret() -> str:
    return f"knugi_{secrets.token_urlsafe(32)}"


def hash_of(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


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
