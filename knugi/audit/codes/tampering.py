"""Other visitors, and signs of an intruder."""

from knugi.audit.codes.code import ERROR, NOTICE, About, Code, Harm
from knugi.messages import Message

TAMPERED = "tampered"

TAMPERING = {
    # Visitors from search are sent to an outside host, pages have gained hidden links, titles have given way to
    # unrelated text, a sitemap has gained a flood of strange pages, or Googlebot alone is shown a stranger's links.
    "tampered": Code(
        About.SITE,
        ERROR,
        Message("The site may have been tampered with"),
        Message("%(evidence)s"),
        Message(
            "Do not open these addresses. Tell whoever runs the server, and keep a copy of its files and logs. Change "
            "the passwords, look for unknown users and changed files, and restore a clean backup with all updates. "
            "Then check Search Console for security issues and unknown owners. Accepting this says that the links "
            "and pages are your own: Knugi then follows and watches them."
        ),
        harm=Harm.SITE,
        client_advice=Message(
            "Have whoever runs the server look for an intruder, change the passwords and restore a clean backup."
        ),
    ),
    # Googlebot used to get a page, and now gets an error or no answer while a visitor gets it.
    "googlebot_refused": Code(
        About.SITE,
        ERROR,
        Message("Googlebot is refused"),
        Message("A visitor gets the page, and Googlebot does not. %(reason)s"),
        Message(
            "Check the rules for bots in the firewall, the CDN and any security plug-in. They may refuse only those "
            "who borrow the name: URL Inspection in Search Console shows what Google itself gets."
        ),
        harm=Harm.SITE,
        may_be_intended=True,
    ),
    # Googlebot has come to be redirected where a visitor is not.
    "googlebot_redirected": Code(
        About.SITE,
        ERROR,
        Message("Googlebot is sent elsewhere"),
        Message("A visitor gets %(url)s, and Googlebot is sent to %(target)s."),
        Message("Remove the redirect that depends on the User-Agent."),
        harm=Harm.SITE,
    ),
    # Googlebot has come to be told noindex where a visitor is not.
    "googlebot_noindex": Code(
        About.SITE,
        ERROR,
        Message("Googlebot alone is told noindex"),
        Message("%(url)s is noindex for Googlebot, and not for a visitor."),
        Message("Remove the robots meta tag or the X-Robots-Tag header that depends on the User-Agent."),
        harm=Harm.SITE,
    ),
    # Googlebot has come to be shown much text that no visitor gets, or next to none of theirs.
    "googlebot_differs": Code(
        About.SITE,
        ERROR,
        Message("Googlebot is shown other text than a visitor"),
        Message("At %(url)s Googlebot reads: “%(text)s”"),
        Message(
            "Check any cache or prerendering for bots. If nobody has set this up, the site may have been tampered with."
        ),
        harm=Harm.SITE,
        may_be_intended=True,
    ),
    # The site has always refused those who only say that they are Googlebot, or it challenges them.
    "googlebot_unchecked": Code(
        About.SITE,
        NOTICE,
        Message("What Googlebot gets cannot be checked"),
        Message("The site keeps Knugi out when it uses Googlebot’s name, so Knugi tries only once a week. %(reason)s"),
        Message(
            "Many firewalls do this, and let Google itself in. URL Inspection in Search Console shows what it gets."
        ),
        about_monitoring=True,
    ),
}
