from typing import Any

from django.conf import settings

from knugi.management.base import KnugiCommand
from knugi.operations.installing import ADMIN, set_up


class Command(KnugiCommand):
    help = "Prepare the data folder, the database and the first admin. Safe to repeat."

    def handle(self, **options: Any) -> None:
        if password := set_up():
            self.stdout.write(f"Log in as {ADMIN} with this password, which is shown only now: {password}")
            self.stdout.flush()
        self.tell(f"The data folder is {settings.DATA_DIR}")
