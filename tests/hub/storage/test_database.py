import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from jamedge.core.errors import InputError, NewerVersionError
from jamedge.hub.storage.database import Database
from jamedge.hub.storage.schema import metadata
from tests.services import find_free_port


def test_migrations_produce_declared_schema(any_fleet):
    with any_fleet.database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_newer_schema_raises_error_with_its_version(fleet, tmp_path):
    with fleet.database.begin_write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0099'")
    with pytest.raises(NewerVersionError, match="schema version 0099"):
        Database(tmp_path / "hub")


def test_database_files_are_owner_only(fleet, tmp_path):
    fleet.get_enrolment("north")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "hub").iterdir()}
    assert modes == {0o600}


def test_unusable_database_raises_error_without_password(tmp_path):
    (tmp_path / "hub.sqlite").write_text("something else, and long enough to be a header" * 9)
    with pytest.raises(InputError, match="not a database"):
        Database(tmp_path)
    with pytest.raises(InputError, match="refused") as raised:
        Database(tmp_path, f"postgresql://hub:sesame@127.0.0.1:{find_free_port()}/hub")
    assert "sesame" not in str(raised.value)
    with pytest.raises(InputError, match="postgresql://USER"):
        Database(tmp_path, "hub.db")
