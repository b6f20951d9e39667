"""The data folder, and the KNUGI_ variables from the environment or from `knugi.env` in that folder."""

import math
import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
import platformdirs
from dotenv import dotenv_values

from knugi.messages import Refusal

T = TypeVar("T")

PACKAGE_DIR = Path(__file__).resolve().parent
IS_CHECKOUT = not (PACKAGE_DIR / "templates").is_dir()
ASSET_DIR = PACKAGE_DIR.parent if IS_CHECKOUT else PACKAGE_DIR


class Config:
    def __init__(self) -> None:
        usual = PACKAGE_DIR.parent / "data" if IS_CHECKOUT else platformdirs.user_data_path("knugi")
        self.data_dir = Path(os.environ.get("KNUGI_DATA_DIR") or usual).expanduser().resolve()
        self.values: dict[str, str | None] = {}
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.secret_key = _stored_key(self.data_dir / "secret.key")
            self.values |= dotenv_values(self.data_dir / "knugi.env", encoding="utf-8-sig", interpolate=False)
        except (OSError, UnicodeError) as error:
            raise Refusal(
                "The data folder %(path)s cannot be used: %(error)s", path=str(self.data_dir), error=str(error)
            ) from None
        self.values |= os.environ

    def get(self, name: str, parse: Callable[[str], T], default: T) -> T:
        """A variable's parsed value. The error leaves the value out, since it may hold a password."""
        text = (self.values.get(name) or "").strip()
        try:
            return parse(text) if text else default
        except ValueError as error:
            raise Refusal("%(name)s is malformed: %(error)s", name=name, error=str(error)) from None


def _stored_key(path: Path) -> str:
    if not path.exists():
        # Linked into place when whole, so that processes which start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()


def database(url: str) -> dict[str, Any]:
    if urlsplit(url).scheme not in ("postgres", "postgresql", "sqlite"):
        raise ValueError("expected postgres://USER:PASSWORD@HOST/NAME or sqlite:////PATH")
    try:
        return dict(environ.Env.db_url_config(url))
    except ValueError:
        raise ValueError("the port is not a number; percent-encode any / ? # in the password") from None


def broker(url: str) -> str:
    if urlsplit(url).scheme not in ("redis", "rediss", "redis+socket"):
        raise ValueError("expected redis://HOST:PORT/NUMBER")
    return url


def base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.port == 0:
        raise ValueError("expected an address without a path, such as https://knugi.example.com")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def networks(text: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(part.strip(), strict=False) for part in text.split(",") if part.strip()]


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, OSError):
        raise ValueError("expected the name of a time zone, such as Asia/Tokyo") from None


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError("expected a number of seconds above 0")
    return float(text)


def thread_count(text: str) -> int:
    if not 1 <= int(text) <= 512:
        raise ValueError("expected 1 to 512")
    return int(text)


def existing_file(text: str) -> str:
    path = Path(text).expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return str(path)
