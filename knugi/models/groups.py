from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from knugi.models.products import Product, ScopedQuerySet


class PageGroupQuerySet(ScopedQuerySet["PageGroup"]):
    def named(self) -> Self:
        """Those that users have made."""
        return self.exclude(name="")


class PageGroup(models.Model):
    """Pages of a product that share a template."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="page_groups", verbose_name=_("product"))
    # Only a group that a user has made has a name.
    name = models.CharField(_("name"), max_length=100, blank=True, default="")
    # Such as /item/*.
    pattern = models.TextField(_("pattern"))
    # Where a pattern holds several templates: the layout of this one, and the address of one of its pages.
    layout = models.IntegerField(null=True)
    example = models.TextField(blank=True, default="")

    objects = PageGroupQuerySet.as_manager()

    class Meta:
        db_table = "page_groups"
        default_permissions = ()
        verbose_name = _("page group")
        verbose_name_plural = _("page groups")

    def __str__(self) -> str:
        return group_label(self.name, self.pattern, self.example)


def group_label(name: str, pattern: str, example: str) -> str:
    return name or (f"{pattern} ({example}, …)" if example else pattern)
