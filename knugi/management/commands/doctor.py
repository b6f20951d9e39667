from typing import Any

from knugi.management.base import KnugiCommand
from knugi.messages import Refusal
from knugi.operations.doctor import FAIL, examine


class Command(KnugiCommand):
    help = "Check the installation, and say how to mend what is wrong. The status is non-zero when a check fails."

    def handle(self, **options: Any) -> None:
        failed = []
        for name, verdict in examine():
            self.stdout.write(f"{verdict.level:<6}{name}: {verdict.found}")
            if verdict.remedy:
                self.stdout.write(f"{'':<6}{verdict.remedy}")
            if verdict.level == FAIL:
                failed.append(name)
        if failed:
            raise Refusal("These checks failed: %(names)s.", names=", ".join(failed))
