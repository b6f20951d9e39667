"""The state of a site in three sentences, in the active language."""

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from knugi.findings.incidents.wording import duration
from knugi.monthly_report.contents import Contents


def three_sentences(contents: Contents) -> list[str]:
    if not contents.totals:
        return [_("The site was not yet being checked in this month.")]
    return [_pages(contents), _incidents(contents), _with_coverage(_open(contents), contents)]


def _pages(contents: Contents) -> str:
    last, before, checked = contents.totals[-1], contents.before, contents.checked
    if not (checked["checks"] or checked["unknown"]):
        return _("No page was checked in this period, so the figures are those of earlier checks.")
    if last.indexable is None:
        return _("There is no record of how many pages search engines could index in this period.")
    values = {"day": date_format(last.day, "MONTH_DAY_FORMAT"), "n": f"{last.indexable:,}", "pages": f"{last.pages:,}"}
    if before is None or before.indexable is None:
        return _("On %(day)s, search engines could index %(n)s of %(pages)s pages.") % values
    change = last.indexable - before.indexable
    if change > 0:
        words = _("On %(day)s, search engines could index %(n)s of %(pages)s pages, %(by)s more than last month.")
    elif change < 0:
        words = _("On %(day)s, search engines could index %(n)s of %(pages)s pages, %(by)s fewer than last month.")
    else:
        words = _("On %(day)s, search engines could index %(n)s of %(pages)s pages, as many as last month.")
    return words % (values | {"by": f"{abs(change):,}"})


def _incidents(contents: Contents) -> str:
    count, fixed = len(contents.incidents), [each for each in contents.incidents if each.is_fixed]
    if not count:
        if contents.checked["checks"] or contents.checked["unknown"]:
            return _("The checks found no new incident.")
        return _("Whether anything broke in this time is not known.")
    values = {"count": f"{count:,}", "fixed": f"{len(fixed):,}"}
    if len(fixed) == count:
        longest = max(each.ended_at - each.incident.found_at for each in fixed if each.ended_at)
        return ngettext(
            "There was %(count)s incident, and it was fixed about %(time)s after it was found.",
            "There were %(count)s incidents, and all were fixed, the slowest in about %(time)s.",
            count,
        ) % (values | {"time": duration(longest)})
    if fixed:
        return _("There were %(count)s incidents, with a fix confirmed for %(fixed)s of them.") % values
    return ngettext("There was %(count)s incident.", "There were %(count)s incidents.", count) % values


def _with_coverage(sentence: str, contents: Contents) -> str:
    last = contents.totals[-1]
    if not last.unchecked:
        return sentence
    checked = last.pages or 0
    values = {"errors": sentence, "checked": f"{checked:,}", "pages": f"{checked + last.unchecked:,}"}
    return _("%(errors)s So far, %(checked)s of the site’s %(pages)s pages had been checked.") % values


def _open(contents: Contents) -> str:
    if (errors := contents.errors).findings == 1:
        return _("One error remained, and needs attention.")
    if errors.findings:
        return ngettext(
            "%(count)s errors remained, with %(causes)s cause, and need attention.",
            "%(count)s errors remained, with %(causes)s different causes, and need attention.",
            errors.causes,
        ) % {"count": f"{errors.findings:,}", "causes": f"{errors.causes:,}"}
    if warnings := contents.warnings.causes:
        return ngettext(
            "No known error remained, and there is %(count)s smaller point to improve.",
            "No known error remained, and there are %(count)s smaller points to improve.",
            warnings,
        ) % {"count": f"{warnings:,}"}
    return _("No known error remained.")
