from tests.support.saved_tables import saved  # noqa: F401
