"""What Knugi tells a site about itself."""

import re
from dataclasses import dataclass, field

from knugi import __version__
from knugi.messages import Refusal
from knugi.net.headers import TOKEN
from knugi.net.urls import origin_of

ROBOTS_TOKEN = "Knugi"
DEFAULT_USER_AGENT = f"Mozilla/5.0 (compatible; {ROBOTS_TOKEN}/{__version__})"
# Sites tell a phone by "Android" and "Mobile". The rest is what Chrome sends on any Android phone.
MOBILE_USER_AGENT = (
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36 "
    f"(compatible; {ROBOTS_TOKEN}/{__version__})"
)
_GOOGLEBOT = f"(compatible; Googlebot/2.1; +http://www.google.com/bot.html) {ROBOTS_TOKEN}/{__version__}"
GOOGLEBOT_USER_AGENT = f"Mozilla/5.0 {_GOOGLEBOT}"
MOBILE_GOOGLEBOT_USER_AGENT = MOBILE_USER_AGENT.partition("(compatible")[0] + _GOOGLEBOT

_CONTROL = re.compile(r"[\x00-\x08\n-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Identity:
    """A User-Agent for every site, and one secret header (name, value) for `secret_origins` alone.

    Nothing is asked of the `shunned` sites, which are an intruder's. Each is a host with any port, without a `www.`.
    """

    user_agent: str = DEFAULT_USER_AGENT
    secret_origins: frozenset[str] = frozenset()
    secret_header: tuple[str, str] | None = field(default=None, repr=False)
    shunned: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if _CONTROL.search(self.user_agent):
            raise Refusal("The User-Agent must be one line of text.")
        if self.secret_header:
            name, value = self.secret_header
            if not re.fullmatch(TOKEN, name):
                raise Refusal("The name of the secret header may hold only letters, digits and hyphens.")
            if _CONTROL.search(value):
                raise Refusal("The value of the secret header must be one line of text.")

    def shuns(self, url: str) -> bool:
        return bool(self.shunned) and url.split("/", 3)[2].removeprefix("www.") in self.shunned

    def headers_for(self, url: str) -> dict[str, str]:
        headers = {"User-Agent": self.user_agent}
        if self.secret_header and origin_of(url) in self.secret_origins:
            name, value = self.secret_header
            headers[name] = value
        return headers


ANONYMOUS = Identity()
