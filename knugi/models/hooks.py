from django.db import models
from django.utils import timezone

from knugi.models.products import Product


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
