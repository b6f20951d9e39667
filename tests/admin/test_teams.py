from django.contrib.auth.models import Group, Permission, User
from django.core import checks
from django.test import Client
from django.views.defaults import server_error

from knugi.messages import Message
from knugi.models import SystemStatus


def granted(group):
    return set(Group.objects.get(name=group).permissions.values_list("codename", flat=True))


def test_viewers_only_view_and_editors_stop_short_of_what_is_a_superusers(transactional_db):
    assert {"view_product", "view_finding", "view_job", "view_task"} <= granted("Viewer")
    assert all(name.startswith("view_") for name in granted("Viewer"))
    assert granted("Viewer") | {"add_run", "change_finding", "add_page", "add_job", "add_channel"} <= granted("Editor")
    assert not granted("Editor") & {"delete_product", "change_schedule", "change_appsettings", "change_user"}


def test_no_permission_opens_what_is_a_superusers(member):
    client = member("Editor")
    client.user.user_permissions.set(Permission.objects.all())
    own = f"auth/user/{client.user.pk}"
    for path in ("schedule/", "knugi/appsettings/1/change/", "auth/user/add/", "auth/group/add/", f"{own}/change/"):
        assert client.get(f"/admin/{path}").status_code == 403, path
        assert client.post(f"/admin/{path}", {"is_superuser": "on"}).status_code == 403, path
    assert client.post(f"/admin/{own}/password/").status_code == 403


def test_a_new_user_can_log_in_and_sees_their_products(boss, make_product):
    mine, _other = make_product("mine"), make_product("other")
    password = "sawtooth-oak-42"
    form = {"username": "reader", "password1": password, "password2": password, "products": [mine.pk]}
    boss.post("/admin/auth/user/add/", form | {"groups": [Group.objects.get(name="Viewer").pk]})
    client = Client()
    client.post("/admin/login/", {"username": "reader", "password": password})
    assert list(client.get("/admin/knugi/product/").context["cl"].result_list) == [mine]


def test_a_superuser_cannot_lock_themselves_out(boss, admin_user):
    assert boss.post(f"/admin/auth/user/{admin_user.pk}/change/", {"username": "root"}).status_code == 302
    assert boss.post(f"/admin/auth/user/{admin_user.pk}/delete/", {"post": "yes"}).status_code == 403
    assert User.objects.filter(username="root", is_superuser=True, is_staff=True, is_active=True).exists()


def test_trouble_with_the_broker_shows_to_those_logged_in_while_one_is_set(boss, settings):
    SystemStatus.note(broker_trouble=Message("The broker is down.").dump())
    assert "The broker is down." not in boss.get("/admin/inbox/").text
    settings.KNUGI_BROKER_URL = "redis://127.0.0.1:1"
    assert "The broker is down." in boss.get("/admin/inbox/").text
    assert "The broker is down." not in Client().get("/admin/login/").text


def test_the_language_switch_works_before_logging_in(client, db):
    answer = client.post("/admin/language/", {"language": "ja", "next": "/admin/login/"}, follow=True)
    assert '<html lang="ja">' in answer.text


def test_refusals_get_a_friendly_page(member):
    viewer = member("Viewer")
    assert "Your account lacks the permission." in viewer.get("/admin/schedule/").text
    assert "There is no such page" in viewer.get("/admin/knugi/page/1/change/").text
    assert "The form has expired" in Client(enforce_csrf_checks=True).post("/admin/login/").text


def test_the_page_for_a_crash_needs_no_database(rf):
    assert "Something went wrong" in server_error(rf.get("/")).text


def test_the_screens_pass_djangos_checks(boss):
    boss.get("/admin/login/")
    assert checks.run_checks(tags=["admin", "urls", "templates"]) == []


def test_saving_a_user_who_is_not_staff_does_not_let_them_in(boss):
    user = User.objects.create_user("former")
    address = f"/admin/auth/user/{user.pk}/change/"
    assert boss.get(address).context["adminform"].form["is_active"].value() is False
    boss.post(address, {"username": "former", "email": "former@shop.example"})
    assert not User.objects.filter(pk=user.pk, is_active=True, is_staff=True).exists()
    boss.post(address, {"username": "former", "is_active": "on"})
    assert User.objects.filter(pk=user.pk, is_active=True, is_staff=True).exists()
