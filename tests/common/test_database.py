import sqlite3
from contextlib import closing

import pytest

from asconlink_common.database import Damaged, Schema, open_database
from asconlink_common.errors import BadInput, Failure

FIRST = ["CREATE TABLE notes (text)"]
SECOND = ["ALTER TABLE notes ADD COLUMN read DEFAULT 0", "CREATE INDEX unread ON notes (read)"]


def schema(*migrations):
    return Schema("notebook", b"Test", "WAL", [], migrations)


@pytest.fixture
def path(tmp_path):
    with closing(open_database(path := tmp_path / "odd ?#%.db", schema(FIRST), create=True)) as database:
        database.execute("INSERT INTO notes VALUES ('kept')")
    return path


def test_a_new_file_is_private(path):
    assert path.stat().st_mode & 0o777 == 0o600


def test_an_older_file_is_migrated_with_its_rows(path):
    with closing(open_database(path, schema(FIRST, SECOND))) as database:
        assert database.execute("SELECT * FROM notes, pragma_user_version").fetchall() == [("kept", 0, 2)]


def test_a_long_migration_shows_its_progress(path, monkeypatch, caplog):
    monkeypatch.setattr("asconlink_common.database._PROGRESS_INTERVAL", 0)
    counting = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 50000) SELECT n FROM c"
    with caplog.at_level("INFO"):
        open_database(path, schema(FIRST, [f"CREATE TABLE counted AS {counting}"])).close()
    assert caplog.messages[0] == f"migrating the notebook {path} from format version 1 to 2"
    assert caplog.messages[1].startswith(f"still migrating the notebook {path}, after ")
    assert caplog.messages[-1] == f"migrated the notebook {path}"


def test_a_migration_that_fails_changes_nothing(path):
    with pytest.raises(Failure):
        open_database(path, schema(FIRST, [*SECOND, "NOT SQL"]))
    with closing(open_database(path, schema(FIRST))) as database:
        assert database.execute("SELECT * FROM notes").fetchall() == [("kept",)]


def test_a_newer_file_is_refused_and_untouched(path):
    open_database(path, schema(FIRST, SECOND)).close()
    before = path.read_bytes()
    with pytest.raises(BadInput, match=r"format version 2, newer than the 1 .*upgrade"):
        open_database(path, schema(FIRST))
    assert path.read_bytes() == before


def test_a_missing_foreign_or_damaged_file_is_named(tmp_path):
    with pytest.raises(BadInput, match="is missing"):
        open_database(path := tmp_path / "other.db", schema(FIRST))
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE theirs (x)")
    with pytest.raises(BadInput, match="not an asconlink notebook"):
        open_database(path, schema(FIRST))
    path.write_bytes(b"junk" * 1000)
    with pytest.raises(Damaged):
        open_database(path, schema(FIRST))


@pytest.mark.parametrize("options", [{}, {"create": True}, {"reading_suffices": True}])
@pytest.mark.parametrize("size", [0, 1, 100, 4096, 8191])
def test_a_file_that_is_cut_short_is_damaged_and_stays_as_it_is(path, size, options):
    path.write_bytes(part := path.read_bytes()[:size])
    with pytest.raises(Damaged):
        open_database(path, schema(FIRST), **options)
    assert path.read_bytes() == part


def test_a_reader_sees_an_older_file_as_it_is_and_leaves_it_alone(path):
    before = path.read_bytes()
    with closing(open_database(path, schema(FIRST, SECOND), reading_suffices=True)) as database:
        assert database.execute("SELECT * FROM notes").fetchall() == [("kept",)]
    assert path.read_bytes() == before


def test_a_creation_that_fails_leaves_no_file(tmp_path):
    with pytest.raises(Failure):
        open_database(tmp_path / "new.db", schema([*FIRST, "NOT SQL"]), create=True)
    assert list(tmp_path.iterdir()) == []


def test_a_new_file_does_not_inherit_a_log(path):
    with closing(open_database(path, schema(FIRST))) as database:
        database.execute("INSERT INTO notes VALUES ('in the log')")
        log = (log_file := path.with_name(f"{path.name}-wal")).read_bytes()
    path.unlink()
    log_file.write_bytes(log)
    with closing(open_database(path, schema(FIRST), create=True)) as database:
        assert database.execute("SELECT * FROM notes").fetchall() == []


def test_a_further_index_is_allowed_and_a_changed_column_is_not(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE INDEX further ON notes (text)")
    open_database(path, schema(FIRST)).close()
    path.write_bytes(path.read_bytes().replace(b"(text)", b"(texu)"))
    with pytest.raises(Damaged, match="schema is garbled"):
        open_database(path, schema(FIRST))
