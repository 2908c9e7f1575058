import errno

import pytest

from nmt.files.atomic import locked

fcntl = pytest.importorskip("fcntl")


def test_a_lock_is_held_by_one_at_a_time(tmp_path):
    with locked(tmp_path / "lock") as first, locked(tmp_path / "lock") as second:
        assert (first, second) == (True, False)


def test_a_file_left_by_another_node_is_no_lock_where_there_is_no_flock(tmp_path, monkeypatch):
    def not_implemented(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", not_implemented)
    (tmp_path / "lock").write_text("4242\nanother-node\n")
    with locked(tmp_path / "lock") as held:
        assert held is None
