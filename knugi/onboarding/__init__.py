"""Adding sites: one from its address, or many from a list."""

from knugi.onboarding.adding import add_site, import_then_crawl

__all__ = ["add_site", "import_then_crawl"]
