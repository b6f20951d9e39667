"""The data folder, and the KNUGI_ variables from the environment or from `knugi.env` in that folder."""

import json
import math
import os
import re
import secrets
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from email.utils import parseaddr
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import SplitResult, unquote, unquote_to_bytes, urlsplit
from zoneinfo import ZoneInfo

import ada_url
import environ
import platformdirs
from dotenv import dotenv_values

from knugi.messages import Refusal

T = TypeVar("T")

PACKAGE_DIR = Path(__file__).resolve().parent
IS_CHECKOUT = not (PACKAGE_DIR / "templates").is_dir()
ASSET_DIR = PACKAGE_DIR.parent if IS_CHECKOUT else PACKAGE_DIR
USUAL_DATA_DIR = PACKAGE_DIR.parent / "data" if IS_CHECKOUT else platformdirs.user_data_path("knugi")

_SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465, "smtps": 465}


class Config:
    def __init__(self) -> None:
        # The data folder. Set it in the environment, since `knugi.env` is inside it. Default: `data/` in a checkout;
        # when installed, the user's data folder (`~/.local/share/knugi` on Linux).
        self.data_dir = Path(os.environ.get("KNUGI_DATA_DIR") or USUAL_DATA_DIR).expanduser().resolve()
        # The variables that were read and that a process with an empty environment would not find the same.
        self.from_environment: dict[str, str] = {}
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            _close_folder(self.data_dir)
            self.secret_key = write_once(self.data_dir / "secret.key", secrets.token_urlsafe(48)).read_text().strip()
            self._in_file = dotenv_values(self.data_dir / "knugi.env", encoding="utf-8-sig", interpolate=False)
            # Set by the crontab line, never by hand: the file of variables to take on. Default: none.
            if saved := os.environ.get("KNUGI_SAVED_ENVIRONMENT"):
                os.environ.update(json.loads((self.data_dir / saved).read_text()) | os.environ)
        except (OSError, ValueError) as error:
            raise Refusal(
                "The data folder %(path)s cannot be used: %(error)s", path=str(self.data_dir), error=str(error)
            ) from None

    def get(self, name: str, parse: Callable[[str], T], default: T) -> T:
        """A variable's parsed value. The error leaves the value out, since it may hold a password."""
        text = self._in_file.get(name) or ""
        if os.environ.get(name, text) != text:
            text = self.from_environment[name] = os.environ[name]
        try:
            return parse(text.strip()) if text.strip() else default
        except ValueError as error:
            raise Refusal("%(name)s is malformed: %(error)s", name=name, error=str(error)) from None

    def existing_file(self, text: str) -> str:
        """Relative paths start at the data folder, since cron starts elsewhere than a person does."""
        path = self.data_dir / Path(text).expanduser()
        if not path.is_file():
            raise ValueError(f"there is no file {path}")
        return str(path)

    def sqlite_file(self, name: str) -> str:
        """Made before SQLite would, so that it is owner-only from the start. Its journals take the same mode."""
        path = self.data_dir / name
        with suppress(OSError):  # SQLite says what is wrong when it comes to open the file
            if not path.exists():
                path.touch(mode=0o600)
            elif path.is_file() and is_open_to_others(path):
                path.chmod(0o600)
        return str(path)


def is_open_to_others(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o077)


def _close_folder(folder: Path) -> None:
    """Make it owner-only, unless others plainly use it too: closing /tmp or /var/lib would break the machine."""
    if is_open_to_others(folder) and not folder.stat().st_mode & stat.S_ISVTX:
        owners = {path.lstat().st_uid for path in (folder, *folder.iterdir())}
        if owners == {os.geteuid()}:
            folder.chmod(0o700)


def write_once(path: Path, text: str) -> Path:
    """An owner-only file, linked into place when whole, so that processes which start together agree on it."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(text)
            draft.flush()
            os.link(draft.name, path)
    return path


def _with_password(url: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    """The parts of an address. The parser's own errors would quote pieces of the password."""
    try:
        parts = urlsplit(url)
        sound = parts.port != 0 and not (parts.netloc and "@" in parts.path + parts.fragment)
    except ValueError:
        sound = False
    if not sound:
        raise ValueError("check the host and port, and percent-encode any / ? # [ ] in the password")
    if parts.scheme not in schemes:
        raise ValueError(f"expected {example}")
    return parts


def database(url: str) -> dict[str, Any]:
    _with_password(url, ("postgres", "postgresql", "sqlite"), "postgres://USER:PASSWORD@HOST/NAME or sqlite:////PATH")
    values = dict(environ.Env.db_url_config(url))
    if values["NAME"] in ("", ":memory:"):
        raise ValueError("it names no database")
    if url.startswith("postgres") and not find_spec("psycopg"):
        raise Refusal('PostgreSQL needs its driver. Run: pip install "psycopg[binary]"')
    return values


def broker(url: str) -> str:
    _with_password(url, ("redis", "rediss", "redis+socket"), "redis://HOST:PORT/NUMBER")
    return url


def mail_server(url: str) -> dict[str, Any]:
    """The arguments of Django's SMTP back end. A password never crosses the network in the clear."""
    parts = _with_password(url, tuple(_SMTP_PORTS), "smtp://HOST, smtp+tls://USER:PASSWORD@HOST or smtp+ssl://...")
    if not parts.hostname or parts.query:
        raise ValueError("expected a host, and nothing after its port")
    use_ssl = parts.scheme in ("smtp+ssl", "smtps")
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    return {
        "host": parts.hostname,
        "port": parts.port or _SMTP_PORTS[parts.scheme],
        "username": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "use_ssl": use_ssl,
        "use_tls": not use_ssl and (parts.scheme == "smtp+tls" or bool(parts.password and not is_local)),
    }


def mailbox(text: str) -> str:
    if "@" not in parseaddr(text)[1] or not text.isprintable():
        raise ValueError("expected knugi@example.com or Knugi <knugi@example.com>")
    return text


def base_url(url: str) -> str:
    """Spelt as a browser spells its Origin header."""
    with suppress(ValueError):
        parts = ada_url.URL(url)
        if parts.protocol in ("http:", "https:") and parts.href == f"{parts.origin}/":
            return parts.origin
    raise ValueError("expected an address without a path, such as https://knugi.example.com")


def proxy(text: str) -> str:
    return text if text == "*" else str(ip_address(text))


def proxy_server(url: str) -> dict[str, Any]:
    parts = _with_password(url, ("http",), "http://HOST:PORT or http://USER:PASSWORD@HOST:PORT")
    if not parts.hostname or parts.path.strip("/") or parts.query:
        raise ValueError("expected a host, and nothing after its port")
    login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}") if parts.username else b""
    return {"host": parts.hostname, "port": parts.port or 80, "login": login}


def domains_and_networks(text: str) -> list[str | IPv4Network | IPv6Network]:
    found: list[str | IPv4Network | IPv6Network] = []
    for part in text.replace(",", " ").split():
        try:
            found.append(ip_network(part, strict=False))
        except ValueError:
            found.append(name := ada_url.idna.encode(part.removeprefix("*.").strip(".")).decode())
            if not re.fullmatch(r"([\w-]+\.)*[a-z][\w-]*", name):
                raise ValueError("expected domains and networks, such as intra.example.com,10.0.0.0/8") from None
    return found


def yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "true", "1", "no", "false", "0"):
        raise ValueError("expected yes or no")
    return text.lower() in ("yes", "true", "1")


def networks(text: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(part.strip(), strict=False) for part in text.split(",") if part.strip()]


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, OSError):
        raise ValueError("expected the name of a time zone, such as Asia/Tokyo") from None


def seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ValueError("expected a number of seconds above 0")


def outage_seconds(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 3600):
        raise ValueError("expected a whole number of seconds from 0 to 3600")
    return int(text)


def thread_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 512):
        raise ValueError("expected 1 to 512")
    return int(text)
