"""The export button of every list."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import QuerySet
from django.http import FileResponse
from django.urls import path
from django.utils import timezone

from knugi.admin.searching import check_address
from knugi.exports.tables import TABLES, Table
from knugi.exports.writers import FORMATS, spool_rows


class ExportMixin(admin.ModelAdmin):
    """Lets a list whose model has a table be downloaded: all its pages, as it is filtered and searched."""

    @property
    def export_name(self) -> str | None:
        return next((name for name, table in TABLES.items() if table.model is self.opts.concrete_model), None)

    def get_urls(self) -> list[Any]:
        if not self.export_name:
            return super().get_urls()
        name = f"{self.opts.app_label}_{self.opts.model_name}_export"
        return [path("export/", self.admin_site.admin_view(self.export_view), name=name), *super().get_urls()]

    def selection(self, request: Any) -> QuerySet[Any]:
        """All the rows that the request's filters and search select, uncounted."""
        check_address(request)
        request.selects_only = True
        return self.get_changelist_instance(request).queryset

    def export_view(self, request: Any) -> FileResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        request.GET = request.GET.copy()
        format = request.GET.pop("format", ["csv"])[-1]
        try:
            selection = self.selection(request)
        except IncorrectLookupParameters as error:
            raise BadRequest("Unknown filter") from error
        return download(str(self.export_name), format, TABLES[str(self.export_name)], selection)


def download(name: str, format: str, table: Table, selection: Any) -> FileResponse:
    if format not in FORMATS:
        raise BadRequest("Unknown format")
    file = spool_rows(format, table.columns, table.rows(selection))
    return FileResponse(file, as_attachment=True, filename=f"knugi-{name}-{timezone.localtime():%Y%m%d-%H%M}.{format}")
