"""One cache of compiled statements for all tests.

Each test has an engine of its own, and would spend a fifth of its time compiling them again.
"""

from sqlalchemy import Engine, event


class ByDatabase:
    """SQLAlchemy's keys start with the engine's own dialect object. These start with its name."""

    def __init__(self):
        self.compiled = {}

    def get(self, key):
        return self.compiled.get((key[0].name, *key[1:]))

    def __setitem__(self, key, statement):
        self.compiled[key[0].name, *key[1:]] = statement


SHARED = ByDatabase()


@event.listens_for(Engine, "engine_connect")
def share_compiled_statements(connection):
    connection.execution_options(compiled_cache=SHARED)
