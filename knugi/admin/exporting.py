class ExportMixin:
    """Lets a list be exported."""
