"""Run ibnumba from a clone with nothing but Python and pip: the first call sets up `.venv`.

python run.py ARGUMENTS        as `ibnumba ARGUMENTS`
python run.py test [OPTIONS]   the test suite
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def succeeds(program: str) -> bool:
    return PYTHON.exists() and subprocess.run([PYTHON, "-I", "-c", program], capture_output=True).returncode == 0


def install(extra: str) -> None:
    """Install the package, unless that was done for this very `pyproject.toml`."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    receipt = ENVIRONMENT / f"installed{extra}"
    if PYTHON.exists() and receipt.exists() and receipt.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}", file=sys.stderr)
    # One that works keeps its Python: creating it anew with another would mix the two.
    if not succeeds(f"import sys; assert sys.version_info >= {OLDEST_PYTHON}"):
        venv.create(ENVIRONMENT, clear=(ENVIRONMENT / "pyvenv.cfg").exists(), symlinks=sys.platform != "win32")
    if not succeeds("import pip"):
        subprocess.call([PYTHON, "-m", "ensurepip", "--default-pip"], stdout=subprocess.DEVNULL)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extra}"]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("pip could not install ibnumba; it needs access to PyPI.")
    receipt.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("ibnumba needs Python {}.{} or newer, and this is {}.{}.".format(*OLDEST_PYTHON, *sys.version_info))
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Unwinding ends a running pip.
    is_test = arguments[:1] == ["test"]
    install("[test]" if is_test else "")
    if is_test:
        os.chdir(ROOT)
    # -P keeps the clone off the path: without symlinks it would hide the installed subpackages.
    tests = ["pytest", "-n", "logical", "--maxprocesses=4", "--dist=loadfile", *arguments[1:]]
    command = [str(PYTHON), "-P", "-m", *(tests if is_test else ["ibnumba", *arguments])]
    if sys.platform != "win32":
        os.execv(PYTHON, command)  # The job takes this process's place, and so gets its signals.
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
