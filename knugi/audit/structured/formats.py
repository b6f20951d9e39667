"""The forms that values must have. Each check takes the value and the item that holds it."""

import re
from collections.abc import Callable

from knugi.audit.dates import day_of
from knugi.audit.structured.graph import Node
from knugi.audit.structured.values import NUMBER
from knugi.extract.text import full_length

_CODES = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF
    CHE CHF CHW CLF CLP CNY COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD
    GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP
    LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN
    PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS
    TMT TND TOP TRY TTD TWD TZS UAH UGX USD USN UYI UYU UYW UZS VED VES VND VUV WST XAD XAF XAG XAU XBA XBB XBC XBD
    XCD XCG XDR XOF XPD XPF XPT XSU XTS XUA XXX YER ZAR ZMW ZWG ZWL
"""
_CURRENCIES = frozenset(_CODES.split())
_SHARE = re.compile(r"\d+(?:\.\d+)? ?(?:%|/ ?\d+(?:\.\d+)?)", re.ASCII)
_COUNT = re.compile(r"\d+(?:\.0+)?", re.ASCII)


def is_currency(code: str) -> bool:
    return code.upper() in _CURRENCIES


def number(text: str) -> float | None:
    return float(text) if NUMBER.fullmatch(text) else None


def _is_price(text: str, node: Node) -> bool:
    amount = number(text)
    return amount is not None and amount >= 0


def _is_rating(text: str, node: Node) -> bool:
    if (value := number(text)) is None:
        return bool(_SHARE.fullmatch(text))
    worst, best = number(node.text("worstRating") or "1"), number(node.text("bestRating") or "5")
    return worst is None or best is None or min(worst, best) <= value <= max(worst, best)


FORMATS: dict[str, Callable[[str, Node], bool]] = {
    "price": _is_price,
    "rating": _is_rating,
    "count": lambda text, node: bool(_COUNT.fullmatch(text)),
    "date": lambda text, node: day_of(text) is not None,
    "currency": lambda text, node: len(text) == 3 and text.isascii() and text.isalpha(),
    "author": lambda text, node: full_length(text) < 100,
    "summary": lambda text, node: 50 <= full_length(text) <= 5000,
}
