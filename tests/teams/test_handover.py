import pytest

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.crawl.deploy_hook import issue_token, product_for
from knugi.history import acting_as
from knugi.models.alerts import Channel
from knugi.models.jobs import Job
from tests.history.reading import edit_product, edit_user

PAGE = "/admin/handover/"


@pytest.fixture
def product(make_product):
    return make_product()


@pytest.fixture
def leaver(product, member):
    """An Editor with a channel, a token and a job, beside a channel of the operator's."""
    user = member("Editor", product).user
    add_channel(product, "webhook", "https://operator.test/")
    with acting_as(user):
        add_channel(product, "webhook", "https://leaver.test/")
        user.token = issue_token(product)
        api.create_job("nightly", "0 3 * * *", "crawl", product=product, owner=user)
    return user


def listed(client):
    return [(each.kind, each.username) for each in client.get(PAGE).context["leftovers"]]


def decide(client, choice):
    for each in client.get(PAGE).context["leftovers"]:
        client.post(PAGE, {choice: each.key})
    assert listed(client) == []


@pytest.mark.parametrize("how", ["product form", "user form", "deactivation", "deletion"])
def test_each_way_of_removing_a_member_leads_to_what_they_left(boss, product, leaver, how):
    assert edit_user(boss, leaver).url != PAGE
    answer = {
        "product form": lambda: edit_product(boss, product, members=[]),
        "user form": lambda: edit_user(boss, leaver, products=[]),
        "deactivation": lambda: edit_user(boss, leaver, is_active=""),
        "deletion": lambda: boss.post(f"/admin/auth/user/{leaver.pk}/delete/", {"post": "yes"}),
    }[how]()
    assert answer.url == PAGE and PAGE in boss.get("/admin/auth/user/").text
    kinds = ["channel", "deployhook"] + ([] if how == "deletion" else ["job"])
    assert listed(boss) == [(kind, "user1") for kind in kinds]


def test_ending_removes_the_channel_revokes_the_token_and_pauses_the_job(boss, product, leaver):
    leaver.products.clear()
    decide(boss, "end")
    assert [channel.target for channel in product.channels.all()] == ["https://operator.test/"]
    assert product_for(product.pk, leaver.token) is None
    assert Job.objects.get().paused


def test_keeping_leaves_all_three_working(boss, admin_user, product, leaver):
    leaver.products.clear()
    decide(boss, "keep")
    assert product.channels.count() == 2 and product_for(product.pk, leaver.token) == product
    job = Job.objects.get()
    assert (job.owner, job.paused, job.why_owner_may_not()) == (admin_user, False, None)


def test_a_channel_of_unknown_origin_is_listed_once_any_member_has_left(boss, product, member):
    user = member("Editor", product).user
    Channel.objects.create(product=product, kind="webhook", target="https://old.test/")
    assert listed(boss) == []
    user.products.clear()
    assert listed(boss) == [("channel", "")]
    decide(boss, "keep")


def test_only_a_superuser_decides(product, leaver, member):
    leaver.products.clear()
    editor = member("Editor", product)
    assert edit_product(editor, product).url != PAGE
    assert editor.post(PAGE, {"end": f"job-{Job.objects.get().pk}"}).status_code == 403
