import errno
from pathlib import Path

import pytest

from funnyscenes_edge.core import atomic_files
from funnyscenes_edge.core.atomic_files import remove_file, write_atomic
from funnyscenes_edge.core.errors import StoreError


def fail_first_calls(monkeypatch, method_name, error_number, failure_count):
    """Make a method of `Path` raise `error_number`, and return the list of its calls."""
    method, calls = getattr(Path, method_name), []

    def fail_or_call(*arguments, **options):
        calls.append(arguments)
        if len(calls) <= failure_count:
            raise OSError(error_number, "injected")
        return method(*arguments, **options)

    monkeypatch.setattr(Path, method_name, fail_or_call)
    return calls


@pytest.mark.parametrize("error_number", [errno.EACCES, errno.EBUSY])
def test_locked_file_is_written_and_removed_once_released(monkeypatch, tmp_path, error_number):
    fail_first_calls(monkeypatch, "replace", error_number, 2)
    write_atomic(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"
    fail_first_calls(monkeypatch, "unlink", error_number, 2)
    remove_file(tmp_path / "a")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("error_number", "is_retried"), [(errno.EACCES, True), (errno.ENOSPC, False)]
)
def test_failed_write_keeps_the_old_file(monkeypatch, tmp_path, error_number, is_retried):
    (tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(atomic_files, "LOCK_TIMEOUT_SECONDS", 1)
    calls = fail_first_calls(monkeypatch, "replace", error_number, 1000)
    with pytest.raises(StoreError, match="a cannot be written"):
        write_atomic(tmp_path / "a", b"new")
    assert (len(calls) > 1) == is_retried
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
