"""Raising or lowering a code for one product."""

from knugi.audit.codes import CODES
from knugi.db.locking import exclusive
from knugi.findings.severity import reassess
from knugi.history import record, values_of
from knugi.messages import Message, Refusal
from knugi.models import CodeSeverity, Finding, Product


def set_code_severity(product: Product, code: str, severity: str | None) -> None:
    """With None, the code's severity follows its page and its reach again."""
    if code not in CODES:
        raise Refusal("“%(code)s” is not the code of a finding.", code=code)
    if severity not in (None, *Finding.Severity.values):
        raise Refusal("A severity is error, warning or notice.")
    with exclusive():
        chosen = product.code_severities.filter(code=code).first() or CodeSeverity(product=product, code=code)
        before = values_of(chosen, ["severity"])
        chosen.severity = severity or ""
        record(product, Message("Changed the severity of %(code)s", code=code), before, values_of(chosen, ["severity"]))
        if severity:
            chosen.save()
        elif chosen.pk:
            chosen.delete()
    reassess(product.findings.filter(code=code))
