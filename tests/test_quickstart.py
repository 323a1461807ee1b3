import os
import shutil
import subprocess
import sys

import pytest
from constants import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="its interpreters are shell scripts")


@pytest.fixture
def run_quickstart(tmp_path):
    """Run a copy that requires Python 3.99, with `interpreters` as the only programs."""
    script = shutil.copy(ROOT / "quickstart.py", tmp_path)
    (tmp_path / ".python-version").write_text("3.99\n")

    def run(interpreters):
        for name, body in interpreters.items():
            (path := tmp_path / name).parent.mkdir(parents=True)
            path.write_text(f"#!/bin/sh\n{body}\n")
            path.chmod(0o755)
        variables = {"PATH": f"{tmp_path}/shims:{tmp_path}/bin", "HOME": str(tmp_path)}
        command = [sys.executable, script, "my films"]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    "name", ["bin/python3.99", "bin/py", ".pyenv/versions/3.99.1/bin/python", ".venv/bin/python"]
)
def test_quickstart_restarts_with_the_required_python(run_quickstart, name):
    body = 'case "$*" in *" -c "*|"-c "*) exit 0;; esac; printf "%s\\n" "$@"; exit 7'
    completed = run_quickstart({"shims/python3.99": "exit 127", name: body})
    assert completed.returncode == 7
    assert completed.stdout.endswith("quickstart.py\nmy films\n")


def test_quickstart_names_the_missing_python(run_quickstart):
    completed = run_quickstart({})
    assert completed.returncode == 1
    assert "Python 3.99 was not found" in completed.stderr
