"""Turning production's addresses into staging's, and back."""

import json
import re
from dataclasses import replace

from knugi.audit import Observation
from knugi.net.urls import origin_of


def staging_root(url: str) -> str:
    """The folder that a normalised address names, with a final slash."""
    return url.partition("?")[0].rstrip("/") + "/"


class Mirror:
    """`production` is an origin. `staging` is one too, or a folder that stands for production's root."""

    def __init__(self, production: str, staging: str) -> None:
        self.production, self.staging = production, staging
        origin = origin_of(staging)
        host, folder = re.escape(origin.partition("://")[2]), re.escape(staging.removeprefix(origin))
        # Behind a proxy, a staging site is often wrong about its own scheme.
        self._own = re.compile(rf"https?://{host}(?![\w:@-]|\.\w)(?:{folder}(?![\w.%~-]))?")

    def to_staging(self, url: str) -> str:
        is_own = origin_of(url) == self.production and not self.is_staging(url)
        return self.staging + url.removeprefix(self.production) if is_own else url

    def to_production(self, text: str) -> str:
        """Every address of staging in it."""
        return self._own.sub(self.production, text)

    def is_staging(self, url: str) -> bool:
        return url.startswith(f"{self.staging}/")

    def as_if_live(self, seen: Observation) -> Observation:
        """What production would show in staging's place. The links stay as they are, since they have to be fetched."""
        return replace(
            seen,
            url=self.to_production(seen.url),
            final_url=self.to_production(seen.final_url),
            redirects=[(status, self.to_production(url)) for status, url in seen.redirects],
            barred_target=self.to_production(seen.barred_target),
            facts=json.loads(self.to_production(json.dumps(seen.facts, ensure_ascii=False))),
        )
