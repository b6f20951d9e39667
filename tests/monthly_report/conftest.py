from tests.support.browser import console  # noqa: F401
from tests.support.months import story  # noqa: F401
