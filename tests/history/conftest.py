from tests.admin.conftest import boss, member  # noqa: F401
