"""A real SMTP server on loopback."""

import asyncio
import email
import email.policy

from aiosmtpd.controller import Controller

from knugi import config
from tests.support.installation import free_port


class MailServer:
    """`options` are aiosmtpd's. Addresses that start with `gone` are refused for good, and those in `busy` for now.

    A letter is stored at once, and `answer` follows after `delay` seconds.
    """

    def __init__(self, **options):
        self.letters = []
        self.recipients = []
        self.busy = set()
        self.answer, self.delay = "250 OK", 0
        self.port = free_port()
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, **options)

    def use(self, settings, start="smtp://"):
        settings.KNUGI_MAIL_SERVER = config.mail_server(f"{start}127.0.0.1:{self.port}")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 No such user"
        if address in self.busy:
            return "450 Mailbox busy"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.letters.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        await asyncio.sleep(self.delay)
        return self.answer

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *error):
        self._controller.stop()
