"""What Knugi tells a site about itself."""

from dataclasses import dataclass, field

from knugi import __version__
from knugi.net.urls import origin_of

ROBOTS_TOKEN = "Knugi"
DEFAULT_USER_AGENT = f"Mozilla/5.0 (compatible; {ROBOTS_TOKEN}/{__version__})"


@dataclass(frozen=True)
class Identity:
    """A User-Agent for every site, and one secret header (name, value) for `secret_origins` alone."""

    user_agent: str = DEFAULT_USER_AGENT
    secret_origins: frozenset[str] = frozenset()
    secret_header: tuple[str, str] | None = field(default=None, repr=False)

    def headers_for(self, url: str) -> dict[str, str]:
        headers = {"User-Agent": self.user_agent}
        if self.secret_header and origin_of(url) in self.secret_origins:
            name, value = self.secret_header
            headers[name] = value
        return headers


ANONYMOUS = Identity()
