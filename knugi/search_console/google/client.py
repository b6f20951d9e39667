"""A service account's key, and the calls to the Search Console API. Every request goes through the guarded client."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import quote

from django.conf import settings
from django.utils import timezone

from knugi.audit import codes
from knugi.audit.records import Problem
from knugi.extract.text import tidy
from knugi.hosts.client import make_client
from knugi.messages import Message, Refusal
from knugi.models.google import GoogleConnection, Inspection
from knugi.net.fetch import Fetch
from knugi.net.identity import ANONYMOUS
from knugi.net.urls import MAX_URL_BYTES, normalise, readable
from knugi.search_console.google.properties import is_within, pattern_of, spelled

MAX_KEY_BYTES = 2**20
_SCOPE = "https://www.googleapis.com/auth/webmasters.readonly"
_SECONDS = 60
# Google allows 25,000, but so many long addresses would be more than the client takes in one answer.
_ROWS_AT_ONCE = 5000
# Rows come by their clicks, so those beyond are the least visited.
_MOST_ROWS = 200_000
# The reasons that tell one 403 from another.
_QUOTA = re.compile(r"quota|limit_?exceeded|resource_exhausted", re.IGNORECASE)
_API_OFF = re.compile(r"accessNotConfigured|SERVICE_DISABLED")


class Trouble(Refusal):
    """Why Search Console cannot be read, as a finding and as words that say what to do."""

    def __init__(self, code: str, connection: GoogleConnection, reason: Message | None = None) -> None:
        values: dict[str, Any] = {"email": connection.email, "was_read": bool(connection.read_at)}
        values["site"] = readable(connection.property_name or connection.sites[0])
        self.problem = Problem(code, "", values | ({"reason": reason.dump()} if reason else {}))
        words = Message("%(sentence)s %(advice)s", sentence=codes.sentence(*self.problem), advice=codes.advice(code))
        super().__init__("%(reason)s", reason=words)


class Sitemap(NamedTuple):
    url: str
    errors: int
    submitted_at: datetime | None
    downloaded_at: datetime | None


def read_key(data: bytes) -> dict[str, str]:
    """The fields of a connection that a key file gives. No refusal quotes the file."""
    try:
        info = json.loads(data) if len(data) <= MAX_KEY_BYTES else None
    except (ValueError, RecursionError):
        info = None
    if not isinstance(info, dict) or info.get("type") != "service_account":
        raise Refusal(
            "This is not a service account’s key. In Google Cloud, add a key of the type JSON to the account."
        )
    key = {}
    for field, name in (("email", "client_email"), ("private_key", "private_key"), ("token_uri", "token_uri")):
        value = info.get(name)
        try:
            if not (isinstance(value, str) and value.isascii()) or "\0" in value:
                raise ValueError
            key[field] = normalise(value) if field == "token_uri" else value
            if field == "private_key":
                _credentials(GoogleConnection(private_key=value)).sign_bytes(b"")
            elif field == "email" and not re.fullmatch(r"[\w.+-]{1,64}@[\w.-]{1,189}", value):
                raise ValueError
        except (ValueError, TypeError, Refusal):
            raise Refusal("The key’s %(name)s is missing or damaged. Make a new key.", name=name) from None
    return key


def _credentials(connection: GoogleConnection) -> Any:
    """Only these fields are handed over, since others in a key file could send google-auth to further addresses."""
    from google.oauth2.service_account import Credentials  # slow to load, and most passes read nothing

    info = {"client_email": connection.email, "private_key": connection.private_key, "token_uri": connection.token_uri}
    return Credentials.from_service_account_info(info, scopes=[_SCOPE])


class SearchConsole:
    """Each call raises `Trouble` when it fails. Close it after use."""

    def __init__(self, connection: GoogleConnection) -> None:
        self._connection = connection
        self._credentials = _credentials(connection)
        self._client = make_client(_SECONDS)

    def close(self) -> None:
        self._client.close()

    def sign_in(self) -> None:
        from google.auth.exceptions import GoogleAuthError

        try:
            self._credentials.refresh(self._ask_for_token)
            if not re.fullmatch(r"[!-~]+", self._credentials.token):
                raise ValueError
        except (GoogleAuthError, ValueError, TypeError, AttributeError, OverflowError):
            raise self._not_understood() from None

    def properties(self) -> list[str]:
        """Those of web sites that the account may read."""
        names = []
        with self._call("webmasters/v3/sites") as reply:
            for entry in reply.get("siteEntry", ()):
                with suppress(Refusal):  # an app's
                    if spelled(entry["siteUrl"]) and "unverified" not in entry.get("permissionLevel", "").lower():
                        names.append(entry["siteUrl"])
        return names

    def pages(self, start: date, end: date) -> Iterator[tuple[str, int, int]]:
        """The address, clicks and impressions of each page of the connection's sites."""
        own = re.compile(pattern_of(self._connection.sites))
        for url, clicks, impressions in self._rows("PAGE", start, end):
            with suppress(Refusal):
                if own.match(normalise(url)):
                    yield url, clicks, impressions

    def days(self, start: date, end: date) -> list[tuple[date, int, int]]:
        """The totals of the connection's sites, for the days that are final and had impressions."""
        try:
            return [(date.fromisoformat(day), clicks, shown) for day, clicks, shown in self._rows("DATE", start, end)]
        except ValueError:
            raise self._not_understood() from None

    def sitemaps(self) -> list[Sitemap]:
        with self._call(self._of_property("sitemaps")) as reply:
            return [
                Sitemap(
                    tidy(each["path"], MAX_URL_BYTES),
                    int(each.get("errors", 0)),
                    _time(each.get("lastSubmitted")),
                    _time(each.get("lastDownloaded")),
                )
                for each in reply.get("sitemap", ())
            ]

    def inspect(self, url: str) -> Inspection:
        """Without its page and its past."""
        asked = {"siteUrl": self._connection.property_name, "languageCode": self._connection.language}
        with self._call("v1/urlInspection/index:inspect", asked | {"inspectionUrl": url}) as reply:
            status = reply.get("inspectionResult", {}).get("indexStatusResult", {})
            return Inspection(
                inspected_at=timezone.now(),
                crawled_at=_time(status.get("lastCrawlTime")),
                verdict=_state(status, "verdict"),
                fetch_state=_state(status, "pageFetchState"),
                robots_state=_state(status, "robotsTxtState"),
                indexing_state=_state(status, "indexingState"),
                coverage=tidy(status.get("coverageState", "")),
                chosen_canonical=_address(status.get("googleCanonical", "")),
                declared_canonical=_address(status.get("userCanonical", "")),
            )

    def _rows(self, dimension: str, start: date, end: date) -> Iterator[tuple[str, int, int]]:
        query: dict[str, Any] = {"startDate": str(start), "endDate": str(end), "dimensions": [dimension]}
        query |= {"dataState": "FINAL", "rowLimit": _ROWS_AT_ONCE, "startRow": 0}
        if not is_within(self._connection.property_name, sites := self._connection.sites):
            own = {"dimension": "PAGE", "operator": "INCLUDING_REGEX", "expression": pattern_of(sites)}
            query["dimensionFilterGroups"] = [{"filters": [own]}]
        while query["startRow"] < _MOST_ROWS:
            with self._call(self._of_property("searchAnalytics/query"), query) as reply:
                rows = [
                    (str(row["keys"][0]), round(row.get("clicks", 0)), round(row.get("impressions", 0)))
                    for row in reply.get("rows", ())
                ]
            if not rows:
                return
            yield from rows
            query["startRow"] += len(rows)

    def _of_property(self, path: str) -> str:
        return f"webmasters/v3/sites/{quote(self._connection.property_name, safe='')}/{path}"

    @contextmanager
    def _call(self, path: str, query: Mapping[str, Any] | None = None) -> Iterator[Any]:
        """Gives the reply. One of another shape than the block expects is `Trouble` too."""
        if not self._credentials.valid:
            self.sign_in()
        if (fetch := self._send(path, query)).final_status == 401:  # a token may end before its time
            self.sign_in()
            fetch = self._send(path, query)
        if fetch.final_status == 403 and not fetch.cause:
            raise Trouble(_kind_of_403(fetch.body), self._connection) if fetch.body[:1] == b"{" else self._failed(fetch)
        if not fetch.ok:
            raise self._failed(fetch, refusals=(401,))
        try:
            yield json.loads(fetch.body or b"{}")
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
            raise self._not_understood() from None

    def _send(self, path: str, query: Mapping[str, Any] | None) -> Fetch:
        headers = {"Authorization": f"Bearer {self._credentials.token}", "Accept": "application/json"}
        url = f"{settings.KNUGI_GOOGLE_API_URL}/{path}"
        if query is None:
            return self._client.relay("GET", url, ANONYMOUS, headers, None, _SECONDS)
        headers["Content-Type"] = "application/json"
        return self._client.relay("POST", url, ANONYMOUS, headers, json.dumps(query).encode(), _SECONDS)

    def _ask_for_token(self, url: str, body: bytes, headers: Mapping[str, str], **_: object) -> SimpleNamespace:
        """The transport of google-auth. A key file may name any server, so nothing that one says is shown."""
        if not (fetch := self._client.post(url, body, headers)).ok:
            raise self._failed(fetch, refusals=(400, 401, 403) if b'"error"' in fetch.body else ())
        return SimpleNamespace(status=200, data=fetch.body, headers={})

    def _failed(self, fetch: Fetch, refusals: tuple[int, ...] = ()) -> Trouble:
        """`refusals` are the statuses which say that the key is not accepted."""
        if fetch.cause:
            return Trouble("google_unreachable", self._connection, codes.cause_words(fetch.cause, fetch.detail))
        if fetch.final_status in refusals:
            return Trouble("google_key_refused", self._connection)
        if fetch.final_status == 429:
            return Trouble("google_quota_spent", self._connection)
        status = Message("It answered with status %(status)s.", status=fetch.final_status)
        return Trouble("google_unreachable", self._connection, status)

    def _not_understood(self) -> Trouble:
        return Trouble("google_unreachable", self._connection, Message("The answer is not in the form of its API."))


def _kind_of_403(body: bytes) -> str:
    """Goes by the reasons and the status. The message is free text, and may name a site that is called "quota"."""
    reasons = " ".join(re.findall(r'"(?:reason|status)"\s*:\s*"(\w+)"', body.decode(errors="replace")))
    if _API_OFF.search(reasons):
        return "google_api_off"
    return "google_quota_spent" if _QUOTA.search(reasons) else "google_no_access"


def _state(status: Mapping[str, str], name: str) -> str:
    value = tidy(status.get(name, ""))[:50]
    return "" if value.endswith("UNSPECIFIED") else value


def _address(text: str) -> str:
    try:
        return normalise(text)
    except Refusal:
        return ""


def _time(text: str | None) -> datetime | None:
    """Google writes the start of 1970 for a page that it never crawled."""
    if not text or (moment := datetime.fromisoformat(text)).year <= 1970:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
