from tests.admin.conftest import boss, broken_shop, console, member, shop  # noqa: F401
