"""The agency's name and logo, and each month's comment."""

from base64 import b64decode

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from knugi import api
from knugi.console_links import admin_url
from knugi.messages import Refusal
from knugi.models import AppSettings
from knugi.models.reports import Agency
from knugi.monthly_report.agency import image_type
from tests.admin.conftest import member  # noqa: F401
from tests.support.mail import MailServer

PNG = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==")
GIF = b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
WEBP = b64decode("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")
JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0\xff\xd9"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
SETTINGS = "/admin/knugi/appsettings/"


def test_an_image_is_told_by_its_bytes():
    assert list(map(image_type, (PNG, JPEG, GIF, WEBP))) == ["image/png", "image/jpeg", "image/gif", "image/webp"]


@pytest.mark.parametrize(
    "data",
    [SVG, b"<!doctype html><p>Logo", b"GIF89a<script>alert(1)</script>", SVG + PNG, PNG[:40], PNG + bytes(500_000)],
    ids=["svg", "html", "html as gif", "svg before png", "cut off", "too large"],
)
def test_anything_else_is_refused(data):
    with pytest.raises(Refusal, match="A logo"):
        image_type(data)


def test_the_settings_keep_the_logo_until_it_is_replaced_or_removed(transactional_db, admin_client):
    def send(name, data=None, **more):
        logo = {"logo": SimpleUploadedFile("logo.png", data, "image/png")} if data else {}
        answer, agency = admin_client.post(SETTINGS, {"agency_name": name} | logo | more), Agency.load()
        return answer.status_code, agency.name, agency.logo_type

    api.set_cap(7)
    assert send("Oak", GIF) == (302, "Oak", "image/gif")
    assert send("Elm", SVG) == (200, "Oak", "image/gif")
    assert send("Elm") == (302, "Elm", "image/gif")
    assert send("Elm", remove_logo="on") == (302, "Elm", "")
    assert AppSettings.load().cap == 7


def test_the_command_and_the_mail_carry_all_three_as_text(story, tmp_path, settings):
    story.crawl("06-01 03:00")
    story.at("07-01 09:00")
    (tmp_path / "logo.svg").write_bytes(PNG)
    api.set_agency(name="楢 <b>Web</b>", logo=tmp_path / "logo.svg")
    api.set_report_comment("shop", "2030-06", "A <i>quiet</i> month.\r\n\r\nThank you.")
    api.set_report_comment("shop", "2030-07", "Not yet")
    call_command("report", "shop", output=str(tmp_path / "june.html"))
    with MailServer() as server:
        server.use(settings)
        api.create_job("monthly", "", "report", product="shop", to="client@example.com")
        api.run_job("monthly")
    (letter,) = server.letters
    body = letter.get_body().get_content()
    assert "A <i>quiet</i> month." in body and body.strip().endswith("楢 <b>Web</b>")
    for document in ((tmp_path / "june.html").read_text(), next(letter.iter_attachments()).get_content()):
        soup = BeautifulSoup(document, "html.parser")
        assert soup.select_one(".agency").text == "楢 <b>Web</b>"
        assert b64decode(soup.img["src"].removeprefix("data:image/png;base64,")) == PNG
        assert [each.text for each in soup.select(".comment p")] == ["A <i>quiet</i> month.", "Thank you."]


def test_an_editor_comments_on_the_month_shown_and_an_old_tab_overwrites_nothing(story, member):  # noqa: F811
    story.crawl("06-01 03:00")
    story.at("07-01 09:00")
    editor, viewer = member("Editor", story.product), member("Viewer", story.product)
    screen = admin_url("monthly_report", product_id=story.product.pk)
    form = BeautifulSoup(editor.get(screen).text, "html.parser").textarea.find_parent("form")
    fields = {each["name"]: each["value"] for each in form.select("input")}
    assert editor.post(form["action"], fields | {"comment": "First"}).status_code == 302
    assert "Changed meanwhile" in editor.post(form["action"], fields | {"comment": "Second"}).text
    assert viewer.post(form["action"], {"comment": "Third"}).status_code == 403
    assert "<textarea" not in viewer.get(screen).text
    file = viewer.get(admin_url("monthly_report_file", product_id=story.product.pk, month="2030-06"))
    assert "<p>First</p>" in file.text
    assert "img-src data:;" in file["Content-Security-Policy"]
