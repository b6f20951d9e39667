from tests.admin.conftest import boss, member  # noqa: F401
from tests.alerts.conftest import receiver  # noqa: F401
