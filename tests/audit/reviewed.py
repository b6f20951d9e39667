"""A page that is crawled again and again, keeping what the crawler would keep."""

import json
from datetime import UTC, datetime

from knugi.audit import Observation, review
from knugi.audit.codes import CODES, sentence
from knugi.extract import read_facts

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


def facts_of(text, headers=(), url=URL, watched=()):
    return read_facts(url, [("Content-Type", "text/html; charset=utf-8"), *headers], text.encode(), watched)


def causes(result, severity=None):
    return {(code, key) for code, key, _ in result.problems if severity in (None, CODES[code].severity)}


class Page:
    def __init__(self):
        self.memory, self.facts = {}, None
        self.now = datetime(2030, 6, 15, tzinfo=UTC)

    def sees(self, outcome, **seen):
        observation = Observation(URL, outcome, checked_at=self.now, **seen)
        result = review(observation, self.memory, self.facts)
        self.memory = json.loads(json.dumps(result.memory))
        if result.baseline:
            self.facts = json.loads(json.dumps(observation.facts))
        assert all(str(sentence(*problem)) for problem in result.problems)
        return result

    def serves(self, text, headers=(), watched=(), **seen):
        facts = facts_of(text, headers, watched=watched)
        return self.sees("fetched", status=200, final_status=200, facts=facts, **seen)

    def answers(self, status):
        return self.sees("fetched", status=status, final_status=status)

    def redirects(self, status, target, text):
        hops, facts = [(status, target)], facts_of(text, url=target)
        return self.sees("fetched", status=status, final_url=target, final_status=200, redirects=hops, facts=facts)
