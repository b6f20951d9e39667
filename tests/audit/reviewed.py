"""A page that is crawled again and again, keeping what the crawler would keep."""

import json
from datetime import UTC, datetime

from knugi.audit import Memory, Observation, Past, Site, review
from knugi.audit.codes import CODES, sentence
from knugi.extract import read_page

URL = "https://shop.test/p/~oak"
HEAD = f'<title>楢の机</title><meta name=description content="A desk"><link rel=canonical href="{URL}">'
OFFER = {"@type": "Offer", "price": 1200, "priceCurrency": "JPY"}
PRODUCT = {"@type": "Product", "name": "Oak", "image": "/oak.jpg", "offers": OFFER}


def jsonld(*items):
    return "".join(
        f'<script type="application/ld+json">{json.dumps({"@context": "https://schema.org"} | item)}</script>'
        for item in items
    )


def html(*items, head=HEAD, body="<h1>楢の机</h1>"):
    return f"<head>{head}{jsonld(*items)}</head><body>{body}"


def reading_of(text, headers=(), url=URL, watched=()):
    return read_page(url, [("Content-Type", "text/html; charset=utf-8"), *headers], text.encode(), watched)


def facts_of(*page, **how):
    return reading_of(*page, **how).facts


def causes(result, severity=None):
    return {(code, key) for code, key, _ in result.problems if severity in (None, CODES[code].severity)}


class Page:
    def __init__(self, site=None):
        self.memory, self.facts, self.text, self.read_at = Memory(), None, None, None
        self.lasting, self.accepted = frozenset(), frozenset()
        self.links = None
        self.site = site or Site()
        self.now = datetime(2030, 6, 15, tzinfo=UTC)

    def sees(self, outcome, **seen):
        observation = Observation(URL, outcome, checked_at=self.now, **seen)
        past = Past(self.memory, self.facts, self.text, "", self.read_at, self.lasting, self.accepted, self.links)
        result = review(observation, past, self.site)
        self.memory = Memory.load(json.loads(json.dumps(result.memory.dump())))
        ended = result.judged | result.superseded | result.outgrown
        self.lasting = frozenset(cause for cause in self.lasting if cause[0] not in ended) | causes(result)
        self.accepted &= {code for code, _ in self.lasting} - result.outgrown
        if result.baseline:
            self.links = observation.links and observation.links.targets
            self.facts, self.text, self.read_at = json.loads(json.dumps(observation.facts)), observation.text, self.now
        assert all(str(sentence(*problem)) for problem in result.problems)
        return result

    def serves(self, text, /, headers=(), watched=(), **seen):
        reading = reading_of(text, headers, seen.get("final_url", URL), watched)
        answer = {"status": 200, "final_status": 200, "size": len(text), "content_type": "text/html"}
        return self.sees("fetched", **answer | reading._asdict() | seen)

    def answers(self, status):
        return self.sees("fetched", status=status, final_status=status)

    def redirects(self, status, target, text):
        return self.serves(text, status=status, final_url=target, redirects=[(status, target)])
