"""The channels of a release get the weekly digest as new ones would, from the upgrade on."""

from django.utils import timezone

from knugi.alerts.digest import post_digests
from knugi.models.alerts import Channel


def test_mail_and_chat_get_the_digest_and_the_past_is_not_in_it(release):
    channels = list(Channel.objects.all())
    assert any(channel.digest for channel in channels)
    assert [channel.digest for channel in channels] == [channel.is_read_by_people for channel in channels]
    assert not post_digests(timezone.now())
