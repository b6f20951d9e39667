"""Redirect maps."""

from knugi.audit.codes.code import ERROR, WARNING, About, Code
from knugi.messages import Message

CONFLICT, INVALID = "redirect_conflict", "redirect_row_invalid"
UNREACHABLE, UNCHECKED = "redirect_host_down", "redirect_unchecked"
BAD_TARGET = "redirect_target_unindexable"
# These say that the redirect could not be seen, and nothing about whether it works.
NOT_SEEN = (UNREACHABLE, UNCHECKED)

_REDIRECT_IT = Message("Redirect the old address straight to its target, with status 301 or 308.")
_REASON = Message("%(reason)s")

REDIRECTS = {
    # The old address answers 2xx itself. A refresh or a script is no redirect.
    "redirect_missing": Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("An old address does not redirect"),
        Message("It answers %(status)s itself, and does not redirect to %(target)s."),
        _REDIRECT_IT,
    ),
    # It answers 404 or 410.
    "redirect_not_found": Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("An old address is not found"),
        Message("It answers %(status)s itself, and does not redirect to %(target)s."),
        _REDIRECT_IT,
    ),
    # It gives another status or no answer, while its host is up.
    "redirect_error": Code(About.REDIRECT_ROW, ERROR, Message("An old address fails"), _REASON, _REDIRECT_IT),
    # The status is 302, 303 or 307.
    "redirect_temporary": Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("A redirect is temporary"),
        Message("It redirects to %(target)s with status %(status)s."),
        _REDIRECT_IT,
    ),
    # The target is reached in several hops, or redirects on.
    "redirect_hops": Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("A redirect is a chain"),
        Message("It takes %(hops)s redirects: %(route)s"),
        _REDIRECT_IT,
    ),
    # The redirects come back to an address, or are more than 10. No cookie is sent.
    "redirect_loop": Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("A redirect is a loop"),
        Message("The redirects do not end: %(route)s"),
        _REDIRECT_IT,
    ),
    # They lead anywhere else. Scheme, final slash and query count; a fragment does not.
    "redirect_wrong_target": Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("A redirect leads to the wrong target"),
        Message("It leads to %(url)s in place of %(target)s."),
        _REDIRECT_IT,
        accepted_as=("url",),
    ),
    # They lead to the front page, and not to the target.
    "redirect_front_page": Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("A redirect leads to the front page"),
        Message("It leads to %(url)s in place of %(target)s."),
        _REDIRECT_IT,
    ),
    # The target's verdict is not `indexable`.
    BAD_TARGET: Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("The target of a redirect cannot be indexed"),
        Message("%(target)s cannot be indexed: %(reason)s"),
        Message("Mend the target, or redirect to a page that can be indexed and change the map."),
    ),
    # robots.txt bars Googlebot from the old address.
    "redirect_blocked": Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("robots.txt hides a redirect from Googlebot"),
        Message("Googlebot is barred from the old address, so it never learns of %(target)s."),
        Message("Allow the old addresses in robots.txt."),
    ),
    # The map gives one old address several targets. Those rows are not fetched.
    CONFLICT: Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("Rows of the redirect map contradict each other"),
        Message("These lines contradict each other: %(lines)s."),
        Message("Give each old address one target, and no target that is itself an old address."),
    ),
    # The host of old addresses or of targets gives no answer or 5xx. It is one finding for the host.
    UNREACHABLE: Code(
        About.REDIRECT_ROW,
        ERROR,
        Message("Redirects cannot be checked, as %(key)s is down"),
        _REASON,
        Message("Check the host’s domain, certificate and server. Redirects work only while the old host answers."),
        unseen=True,
    ),
    # A firewall's challenge, 429, robots.txt or the address guard keeps Knugi from seeing it.
    UNCHECKED: Code(
        About.REDIRECT_ROW,
        WARNING,
        Message("A redirect could not be checked"),
        _REASON,
        Message("Let Knugi through the site’s firewall and robots.txt."),
        about_monitoring=True,
        unseen=True,
    ),
    # The row lacks an address, or holds a pattern. It is in the map's result only, and is no finding.
    INVALID: Code(
        About.REDIRECT_ROW,
        WARNING,
        Message("A row of the redirect map cannot be read"),
        _REASON,
        Message("Correct the row, and check the map again."),
        about_monitoring=True,
    ),
}
