"""A real SMTP server on loopback."""

import email
import email.policy

from aiosmtpd.controller import Controller

from knugi import config
from tests.support.installation import free_port


class MailServer:
    """`options` are aiosmtpd's. Addresses that start with `gone` are refused."""

    def __init__(self, **options):
        self.letters = []
        self.recipients = []
        self.port = free_port()
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, **options)

    def use(self, settings, start="smtp://"):
        settings.KNUGI_MAIL_SERVER = config.mail_server(f"{start}127.0.0.1:{self.port}")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.letters.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *error):
        self._controller.stop()
