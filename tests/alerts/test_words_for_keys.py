"""A cause's key is an English word in no title."""

import re

import pytest
from django.utils import translation

from knugi.audit.codes import CODES, About, codes_about, title
from knugi.audit.codes.words import CAUSES
from knugi.models.fields import say
from knugi.net.fetch import PROXY_FAULTS


@pytest.mark.parametrize("cause", sorted(CAUSES.keys() - {*PROXY_FAULTS, "crashed"}))
def test_why_a_link_failed_is_said_in_japanese(cause):
    codes = [code for code in codes_about(About.ASSET, About.TARGET) if "%(key)s" in CODES[code].title.template]
    assert "link_broken" in codes
    with translation.override("ja"):
        for code in codes:
            assert not re.search("[a-z]{3}", say(title(code, cause)).replace("canonical", "").replace("hreflang", ""))


def test_other_keys_stay_as_they_are():
    assert str(title("link_broken", "404")) == "A link is broken (404)"
    assert str(title("watch_lost", "refused")) == "The watched field “refused” is gone"
