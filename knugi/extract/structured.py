"""JSON-LD, Microdata and RDFa as one list of items."""

from knugi.extract.dom import Dom
from knugi.extract.drafts import Budget
from knugi.extract.facts import PageFacts
from knugi.extract.jsonld import MAX_ERRORS, JsonLd
from knugi.extract.microdata import Microdata
from knugi.extract.rdfa import Rdfa
from knugi.extract.text import MAX_NAME, tidy
from knugi.extract.vocabulary import short_name

MAX_SCHEMA_TYPES = 100


def read_structured_data(dom: Dom, base: str, facts: PageFacts) -> None:
    jsonld, budget = JsonLd(dom, base), Budget()
    readers: dict[str, JsonLd | Microdata | Rdfa] = {
        "JSON-LD": jsonld,
        "Microdata": Microdata(dom, base),
        "RDFa": Rdfa(dom, base),
    }
    types = set()
    for syntax, reader in readers.items():
        for draft in reader.drafts:
            types.update(draft.types)
            if budget.allows_more():
                item = budget.item(draft)
                item["syntax"] = syntax
                facts["items"].append(item)
    facts["schema_types"] = sorted({tidy(short_name(name), MAX_NAME) for name in types} - {""})[:MAX_SCHEMA_TYPES]
    facts["jsonld_errors"] = jsonld.errors
    facts["jsonld_invalid"] = bool(jsonld.errors)
    if jsonld.ignored:
        facts["jsonld_ignored"] = jsonld.ignored[:MAX_ERRORS]
    if budget.exceeded or any(reader.cut for reader in readers.values()):
        facts["cut"].append("items")
