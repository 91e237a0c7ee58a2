"""Run ibnumba from a clone with nothing but Python and pip: the first call sets up `.venv`.

python run.py ARGUMENTS        as `ibnumba ARGUMENTS`
python run.py test [OPTIONS]   the test suite
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install(extra: str) -> None:
    """Install the package, unless that was done for this very `pyproject.toml`."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    receipt = ENVIRONMENT / f"installed{extra}"
    if receipt.exists() and receipt.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extra}"]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("pip could not install ibnumba; it needs Python 3.11 or newer and access to PyPI.")
    receipt.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    # -P keeps the clone off the path: without symlinks it would hide the installed subpackages.
    if arguments[:1] == ["test"]:
        install("[test]")
        return subprocess.call([PYTHON, "-P", "-m", "pytest", *arguments[1:]], cwd=ROOT)
    install("")
    return subprocess.call([PYTHON, "-P", "-m", "ibnumba", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
