"""run.py, in a folder of its own. Stand-ins for pip and the package spare the tests a real installation."""

import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and symlinks")


@pytest.fixture
def clone(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "run.py", tmp_path)
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "pip.py").touch()
    (tmp_path / "ensurepip.py").touch()
    (tmp_path / "ibnumba.py").write_text("import sys; print(sys.prefix)")
    return tmp_path


def start(clone, before=""):
    program = f"import runpy, sys\n{before}\nrunpy.run_path('run.py', run_name='__main__')"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": clone}
    return subprocess.Popen([sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": str(clone)}, **options)


def test_an_old_python_is_refused_before_it_touches_anything(clone):
    _, message = start(clone, "import subprocess, venv; sys.version_info = (3, 10, 13)").communicate()
    assert "needs Python 3.11 or newer, and this is 3.10" in message
    assert not (clone / ".venv").exists()


@pytest.mark.parametrize("is_broken", [False, True])
def test_an_environment_is_made_anew_only_if_it_is_broken(clone, is_broken):
    venv.create(clone / ".venv", symlinks=True)
    (clone / ".venv" / "mine").touch()
    if is_broken:
        (clone / ".venv" / "bin" / "python").unlink()
        (clone / ".venv" / "bin" / "python").symlink_to(shutil.which("false"))
    assert start(clone).communicate()[0].strip() == str(clone / ".venv")
    assert (clone / ".venv" / "mine").exists() != is_broken


@pytest.mark.parametrize("job", ["ibnumba.py", "pip.py"])
def test_sigterm_ends_the_job(clone, job):
    (clone / job).write_text("import sys, time; print('started', file=sys.stderr, flush=True); time.sleep(40)")
    process = start(clone)
    assert "started\n" in iter(process.stderr.readline, "")
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=20)  # A job that lived on would keep the pipes open.
    assert process.returncode
