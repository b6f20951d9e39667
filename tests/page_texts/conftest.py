from tests.admin.conftest import boss, member  # noqa: F401
from tests.jobs.conftest import clock, knugi  # noqa: F401
from tests.support.browser import console  # noqa: F401
