from django.contrib.auth.models import Permission
from django.utils import translation

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.products import change_settings
from tests.history.reading import actions, history


def test_a_member_sees_only_their_own_product(make_product, member):
    mine, other = make_product("mine"), make_product("other")
    editor = member("Editor", mine)
    editor.user.products.add(other)
    editor.user.products.remove(other)
    add_channel(None, "webhook", "https://chat.test/")
    change_settings(cron_max_urls_per_run=7)
    assert actions(editor, mine) == ["Added the member user1", "Added the product"]
    for address in ("history/", f"knugi/product/{other.pk}/history/", f"auth/user/{editor.user.pk}/history/"):
        assert editor.get(f"/admin/{address}").status_code in (302, 403), address


def test_a_member_sees_only_what_their_group_may_view(make_product, member):
    product = make_product(urls=["https://shop.test/"])
    add_channel(product, "webhook", "https://chat.test/")
    narrow, viewer = member("", product), member("Viewer", product)
    narrow.user.user_permissions.add(Permission.objects.get(codename="view_product"))
    withheld = set(actions(viewer, product)) - set(actions(narrow, product))
    assert withheld == {"Added pages: 1", f"Added the alert channel #{product.channels.get().pk}"}


def test_a_member_sees_nothing_of_other_owners_jobs(boss, make_product, member):
    product = make_product()
    me, colleague = member("Editor", product), member("Editor", product)
    theirs = api.create_job("hush", "", "crawl", product=product, owner=colleague.user)
    api.create_job("hush_operator", "", "crawl", product=product)
    handed = api.create_job("hush_at_first", "", "crawl", product=product, owner=colleague.user, comment="hush")
    api.update_job(handed, name="handed", owner=me.user, comment="")
    api.update_job(handed, after=theirs)
    assert "hush" in str(history(colleague, product))
    assert history(me, f"knugi/job/{handed.pk}/history/") == history(me, product)[:1]
    assert history(me, product)[0][1:] == [
        "Changed the job handed",
        f"Run after: – → Job #{theirs.pk} of another owner",
    ]
    api.delete_job(theirs)
    colleague.user.delete()
    assert "hush" not in str(history(me, product))
    assert "Deleted the job hush" in actions(boss, product)


def test_labels_and_values_are_in_the_readers_language_and_what_users_typed_stays(boss, make_product):
    product = make_product()
    with translation.override("ja"):
        api.set_schedule(product, priority=2, enabled=False, days="1")
        api.update_job(api.create_job("Off", "", "crawl", product=product), name="On", limit=5)
    job, _added, schedule = history(boss, product, accept_language="ja")[:3]
    assert job[1:] == ["ジョブ On を変更", "名前: Off → On", "1 回あたりの最大ページ数: – → 5"]
    assert schedule[1:] == [
        "スケジュールを変更",
        "自動実行: オン → オフ",
        "毎月の実行日: 毎日 → 1",
        "優先度: 標準 → 最高",
    ]
    assert history(boss, product)[2][-1] == "Priority: Normal → Highest"


def test_older_entries_are_on_further_pages_of_the_same_search(boss, make_product):
    product = make_product()
    for seconds in range(1, 101):
        api.set_schedule(product, interval_seconds=seconds)
    assert 'href="?q=shop&amp;p=2"' in boss.get("/admin/history/?q=shop").text
    assert actions(boss, "history/?q=shop&p=2") == ["Added the product"]
