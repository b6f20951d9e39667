"""A form as a browser's tab holds it, for sending through Django's test client."""

from urllib.parse import urljoin

from bs4 import BeautifulSoup


class Tab:
    """The form of `answer` that has the control `having`. `values` are what a browser would post."""

    def __init__(self, client, address, having, answer=None):
        self.client, self.having = client, having
        page = BeautifulSoup((answer or client.get(address)).text, "html.parser")
        form = page.select_one(f"main form {having}").find_parent("form")
        self.address = urljoin(address, form.get("action", ""))
        self.values = {}
        for control in form.select("input[name], select, textarea"):
            if (value := _posted(control)) is not None:
                self.values.setdefault(control["name"], []).append(value)

    def send(self, **typed):
        return self.client.post(self.address, self.values | typed)

    def refused(self, **typed):
        """The form as it comes back, with the page's `text`."""
        answer = self.send(**typed)
        assert answer.status_code == 200
        again = Tab(self.client, self.address, self.having, answer)
        again.text = answer.text
        return again


def _posted(control):
    if control.name == "textarea":
        return control.text.removeprefix("\n").replace("\n", "\r\n")
    if control.name == "select":
        return (control.select_one("[selected]") or control.option)["value"]
    if control.get("type") in ("checkbox", "radio"):
        return control.get("value", "on") if control.has_attr("checked") else None
    return control.get("value", "")
