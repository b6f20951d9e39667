"""The operator's named connections, from `connections.toml` in the data folder."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from knugi.messages import Refusal

DEFAULTS: dict[str, dict[str, Any]] = {
    "s3": {"bucket": "", "prefix": "", "region": "", "endpoint_url": "", "timeout": 30}
    | {"access_key_id": "", "secret_access_key": "", "session_token": ""},
    "sftp": {"host": "", "port": 22, "folder": "", "host_key": "", "known_hosts": "", "timeout": 30}
    | {"username": "", "password": "", "private_key": "", "passphrase": ""},
}
REQUIRED = {"s3": ("bucket",), "sftp": ("host", "username")}
SECRETS = ("access_key_id", "secret_access_key", "session_token", "password", "passphrase", "private_key")


@dataclass(frozen=True)
class Connection:
    name: str
    type: str
    data_dir: Path
    settings: dict[str, Any] = field(repr=False)

    @property
    def server(self) -> str:
        """What an ordinary address would have in place of the connection's name."""
        return self.settings["bucket" if self.type == "s3" else "host"]

    @property
    def root(self) -> str:
        """The folder that no address may leave, with a final slash; or "" where there is none."""
        root = self.settings["prefix"].strip("/") if self.type == "s3" else self.settings["folder"]
        return f"{root.rstrip('/')}/" if root else ""

    def path(self, setting: str) -> Path:
        return self.data_dir / Path(self.settings[setting]).expanduser()

    def redact(self, text: str) -> str:
        """Servers and libraries quote what they were given."""
        for secret in sorted((self.settings.get(key, "") for key in SECRETS), key=len, reverse=True):
            if secret:
                text = text.replace(secret, "***").replace(repr(secret)[1:-1], "***")
        return text


def read_connections(data_dir: Path) -> list[Connection]:
    try:
        tables = tomllib.loads((data_dir / "connections.toml").read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Refusal("connections.toml cannot be read: %(cause)s.", cause=error.strerror) from None
    except ValueError as error:
        # The parser's own words may quote a secret.
        if line := re.search(r"at line (\d+)", str(error)):
            raise Refusal("connections.toml is not valid TOML at line %(line)s.", line=line[1]) from None
        raise Refusal("connections.toml is not valid TOML in UTF-8.") from None
    return [_connection(name, table, data_dir) for name, table in tables.items()]


def _connection(name: str, table: Any, data_dir: Path) -> Connection:
    kind = table.pop("type", None) if isinstance(table, dict) else None
    if kind not in ("s3", "sftp"):
        raise Refusal('The connection %(name)s needs type = "s3" or type = "sftp".', name=name)
    for key, value in table.items():
        if key not in DEFAULTS[kind]:
            raise Refusal("The connection %(name)s has an unknown setting, %(key)s.", name=name, key=key)
        if isinstance(DEFAULTS[kind][key], str):
            if not isinstance(value, str):
                raise Refusal("In the connection %(name)s, %(key)s must be text in quotes.", name=name, key=key)
        elif type(value) is not int or not 0 < value < 2**16:
            raise Refusal("In the connection %(name)s, %(key)s must be from 1 to 65535.", name=name, key=key)
    if "@" in table.get("endpoint_url", "") + table.get("host", ""):
        raise Refusal("The address of the connection %(name)s must not hold a user name or password.", name=name)
    # With half a key pair, the AWS library would quietly sign in as someone else.
    pair = ("access_key_id", "secret_access_key")
    for key in (*REQUIRED[kind], *(pair if table.keys() & pair else ())):
        if not table.get(key):
            raise Refusal("The connection %(name)s needs the setting %(key)s.", name=name, key=key)
    return Connection(name, kind, data_dir, DEFAULTS[kind] | table)
