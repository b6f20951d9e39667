"""Findings about what keeps Knugi from seeing a site's pages."""

from knugi.audit.codes.code import ERROR, WARNING, Code
from knugi.messages import Message

UNSEEN = {
    "host_challenged": Code(
        ERROR,
        Message("A firewall keeps Knugi out of %(key)s"),
        Message("%(firewall)s answered with a challenge in the place of %(url)s. Such pages are not checked."),
        Message(
            "In the firewall, let requests with a secret header pass, and enter that header as the product’s "
            "access secret. Or allow the IP address of Knugi’s server. Check that Googlebot is let in too."
        ),
    ),
    "drawn_by_script": Code(
        WARNING,
        Message("The site is drawn by script"),
        Message("Pages that are sent without their content, such as %(url)s: %(count)s."),
        Message(
            "To check what their scripts add, set the product’s rendering to “Where scripts change what matters” "
            "(--render auto). Search engines read such pages later and less surely: consider drawing them on the "
            "server."
        ),
    ),
}
