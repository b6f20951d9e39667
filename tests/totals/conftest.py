from tests.support.months import story  # noqa: F401
