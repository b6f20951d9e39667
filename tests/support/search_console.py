"""Search Console's API on loopback. Requests and replies are checked against Google's own description of it."""

import json
import re
from datetime import date, datetime
from functools import cache
from importlib.metadata import distribution
from urllib.parse import parse_qs, unquote

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from google.auth import jwt

from tests.support.sites import Answer

EMAIL = "knugi@project.example"
_DESCRIPTION = "googleapiclient/discovery_cache/documents/searchconsole.v1.json"
_TYPES = {"object": dict, "array": list, "string": str, "integer": int, "number": int | float, "boolean": bool}


@cache
def description():
    return json.loads(distribution("google-api-python-client").locate_file(_DESCRIPTION).read_bytes())


def methods(resource):
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from methods(inner)


def check(value, schema):
    """Fails on a field, a type, a format or an enum's value that the description does not have."""
    schema = description()["schemas"].get(schema.get("$ref"), schema)
    assert isinstance(value, _TYPES[schema["type"]]), f"{value!r} is no {schema['type']}"
    assert value in schema.get("enum", [value]), f"{value!r} is not in the enum"
    if isinstance(value, dict):
        for name, inner in value.items():
            assert name in schema["properties"], f"there is no field {name}"
            check(inner, schema["properties"][name])
    elif isinstance(value, list):
        for inner in value:
            check(inner, schema["items"])
    elif parse := {"int64": int, "google-datetime": datetime.fromisoformat}.get(schema.get("format")):
        parse(value)


@cache
def _private_key(number):
    """Half as long as Google's, since every reading checks the key, which takes far longer for a long one."""
    return rsa.generate_private_key(65537, 1024)


def private_pem(number=0):
    return _private_key(number).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def as_json(reply, status=200):
    return Answer(json.dumps(reply).encode(), status, {"Content-Type": "application/json; charset=UTF-8"})


def error(status, reason):
    """As Google's APIs word one. The description has no schema for it."""
    return as_json({"error": {"code": status, "message": "No quota.test", "errors": [{"reason": reason}]}}, status)


def indexed(url, crawled="2030-06-01T00:00:00Z", **fields):
    said = {"verdict": "PASS", "coverageState": "Submitted and indexed", "pageFetchState": "SUCCESSFUL"}
    said |= {"robotsTxtState": "ALLOWED", "indexingState": "INDEXING_ALLOWED", "lastCrawlTime": crawled}
    return said | {"googleCanonical": url, "userCanonical": url} | fields


def excluded(crawled, fetch="SUCCESSFUL", **fields):
    return {"verdict": "NEUTRAL", "pageFetchState": fetch, "lastCrawlTime": crawled} | fields


class Google:
    """`pages` and `days` hold clicks. `failing` maps a method's last name, or "token", to the answer it gives."""

    def __init__(self, server):
        self.origin, server.routes = server.origin, self
        self.properties, self.pages, self.days, self.sitemaps, self.failing = {}, {}, {}, [], {}
        self.says = indexed
        self.active_keys, self.tokens = {0}, []
        self.calls, self.breaches = [], []

    def key_file(self, number=0, **fields):
        key = {"type": "service_account", "client_email": EMAIL, "private_key": private_pem(number)}
        return json.dumps(key | {"token_uri": f"{self.origin}/token"} | fields).encode()

    def asked(self, name):
        return [body for called, body in self.calls if called == name]

    def inspected(self):
        return [body["inspectionUrl"] for body in self.asked("index.inspect")]

    def get(self, path, default):
        return self._answer

    def _answer(self, request):
        try:
            return self._token(request) if request.path == "/token" else self._method(request)
        except Exception as breach:
            self.breaches.append(f"{request.command} {request.path}: {breach!r}")
            return error(400, "badRequest")

    def _token(self, request):
        self.calls.append(("token", None))
        form = parse_qs(request.body.decode())
        assert form["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
        keys = {
            str(n): _private_key(n).public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
            for n in self.active_keys
        }
        try:
            claims = jwt.decode(form["assertion"][0], keys, audience="https://oauth2.googleapis.com/token")
        except ValueError:
            return as_json({"error": "invalid_grant", "error_description": "Invalid JWT Signature."}, 400)
        assert claims["scope"].endswith(".readonly")
        self._scope = claims["scope"]
        self.tokens.append(f"ya29.token-{len(self.calls)}")
        return self.failing.get("token") or as_json({"access_token": self.tokens[-1], "expires_in": 3599})

    def _method(self, request):
        (method, place), *_ = (
            (each, found)
            for each in methods(description())
            if each["httpMethod"] == request.command
            and (found := re.fullmatch("/" + re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", each["path"]), request.path))
        )
        name, body = ".".join(method["id"].split(".")[-2:]), json.loads(request.body or "{}")
        self.calls.append((name, body))
        assert bool(request.body) == ("request" in method)
        if body:
            assert request.headers["Content-Type"] == "application/json"
            check(body, method["request"])
        if request.headers["Authorization"].removeprefix("Bearer ") not in self.tokens:
            return error(401, "authError")
        assert self._scope in method["scopes"]
        failure = self.failing.get(name)
        if answer := failure(body) if callable(failure) else failure:
            return answer
        site = unquote(place.groupdict().get("siteUrl", "")) or body.get("siteUrl")
        if site and self.properties.get(site, "SITE_UNVERIFIED_USER") == "SITE_UNVERIFIED_USER":
            return error(403, "forbidden")
        # Google leaves an empty list out.
        reply = {key: value for key, value in getattr(self, name.replace(".", "_"))(body).items() if value}
        check(reply, method["response"])
        return as_json(reply)

    def sites_list(self, body):
        return {"siteEntry": [{"siteUrl": name, "permissionLevel": level} for name, level in self.properties.items()]}

    def sitemaps_list(self, body):
        return {"sitemap": self.sitemaps}

    def index_inspect(self, body):
        assert body["siteUrl"].startswith("sc-domain:") or body["inspectionUrl"].startswith(body["siteUrl"])
        return {"inspectionResult": {"indexStatusResult": self.says(body["inspectionUrl"])}}

    def searchanalytics_query(self, body):
        start, end = date.fromisoformat(body["startDate"]), date.fromisoformat(body["endDate"])
        assert start <= end and 1 <= body["rowLimit"] <= 25_000
        if body["dimensions"] == ["DATE"]:
            rows = [(str(day), clicks) for day, clicks in sorted(self.days.items()) if start <= day <= end]
        else:
            rows = list(self.pages.items())
            for group in body.get("dimensionFilterGroups", ()):
                rows = [row for row in rows if re.search(group["filters"][0]["expression"], row[0])]
        rows = rows[body["startRow"] :][: body["rowLimit"]]
        return {"rows": [{"keys": [key], "clicks": float(n), "impressions": n * 20.0} for key, n in rows]}
