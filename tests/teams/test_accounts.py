from django.contrib.auth.models import User
from django.test import Client

from tests.history.reading import edit_user


def test_a_reactivated_user_has_to_log_in_again_and_nobody_else_does(boss, member):
    leaver, colleague = member("Viewer"), member("Viewer")
    edit_user(boss, colleague.user, email="a@shop.example")
    edit_user(boss, leaver.user, is_active="")
    edit_user(boss, leaver.user)
    assert User.objects.get(pk=leaver.user.pk).is_active
    assert leaver.get("/admin/").url.startswith("/admin/login/")
    assert colleague.get("/admin/").status_code == 200


def test_a_superuser_can_disable_any_password_but_their_own(boss, admin_user):
    other = User.objects.create_superuser("other", password="sawtooth-oak-42")
    form = {"usable_password": "false", "unset-password": "yes"}
    boss.post(f"/admin/auth/user/{other.pk}/password/", form)
    answer = boss.post(f"/admin/auth/user/{admin_user.pk}/password/", form, follow=True)
    assert "You cannot disable your own password" in answer.text
    assert [user.has_usable_password() for user in User.objects.order_by("pk")] == [True, False]


def test_the_logged_out_page_has_no_sidebar(boss):
    page = boss.post("/admin/logout/").text
    assert "/admin/login/" in page
    assert "/admin/inbox/" not in page and "Log out" not in page


def test_the_dashboard_says_whether_a_group_or_a_product_is_lacking(member, make_product):
    without_group, without_product = (
        member("", make_product()).get("/admin/").text,
        member("Viewer").get("/admin/").text,
    )
    assert "It is in no group" in without_group and "You have no products yet" not in without_group
    assert "You have no products yet" in without_product


def test_a_new_password_lifts_the_lock_of_that_user_alone(boss):
    def log_in(name, password):
        return Client().post("/admin/login/", {"username": name, "password": password}).status_code

    for name in ("locked", "other"):
        User.objects.create_user(name, password="sawtooth-oak-41", is_staff=True)
        assert [log_in(name, "wrong") for _ in range(5)][-1] == 429
    form = dict.fromkeys(("password1", "password2"), "sawtooth-oak-42") | {"usable_password": "true"}
    boss.post(f"/admin/auth/user/{User.objects.get(username='locked').pk}/password/", form)
    assert (log_in("locked", "sawtooth-oak-42"), log_in("other", "sawtooth-oak-41")) == (302, 429)


def test_the_history_is_searched_for_what_was_done_to_a_user_under_any_name(boss, member, make_product):
    def found(text):
        return [str(entry) for entry in boss.get("/admin/history/", {"q": text}).context["entries"]]

    product = make_product()
    user = member("Viewer", product).user
    member("Editor", product)
    story = found("user1")
    assert story == ["Added the member user1", "Added user1 to the group Viewer", "Added the user user1"]
    user.username = "編集者"
    user.save()
    assert found("user1") == found("編集") == ["Changed the user 編集者", *story]
    user.delete()
    assert found("編集")[0] == "Deleted the user 編集者" and found("編集")[-3:] == story
