from django.db import models
from django.utils.translation import gettext_lazy as _

from knugi.models.products import Product, ScopedQuerySet


class PageGroup(models.Model):
    """Pages of a product that share a template."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="page_groups", verbose_name=_("product"))
    # Such as /item/*.
    pattern = models.CharField(max_length=2048)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "page_groups"
        default_permissions = ()
        verbose_name = _("page group")
        verbose_name_plural = _("page groups")

    def __str__(self) -> str:
        return self.pattern
