import os
import subprocess
import sys
import threading
import types

import pytest

from ibnumba.sweeps.fingerprints import fingerprint

SCRIPT = """
import dataclasses, functools
import numpy as np
import ibnumba as ib

SOURCE, WEIGHTS, NAMES, UNUSED = ib.Source.ask(4), np.array([1.0, 2.0]), {"a", "b", "c"}, 5

@dataclasses.dataclass
class Options:
    levels: int = 6

    @property
    def doubled(self):
        return 7 * self.levels

@functools.cache
def factorial(n):
    return 1 if n == 0 else n * factorial(n - 1)

def point(x, offset=8):
    return [SOURCE.variance * w + factorial(x) + Options().doubled + len(NAMES) + offset for w in WEIGHTS]
"""


def fingerprint_of(script, filename="study.py"):
    scope = {"__name__": "__main__"}
    exec(compile(script, filename, "exec"), scope)
    return fingerprint(scope["point"])


@pytest.mark.parametrize(
    ("old", "new"),
    [("ask(4)", "ask(2)"), ("2.0", "2.5"), ('"c"', '"d"'), ("= 6", "= 3"), ("7 *", "9 *"), ("1 if", "2 if"),
     ("=8", "=0"), ("* w", "/ w")],
)  # fmt: skip
def test_whatever_a_function_can_reach_counts(old, new):
    assert old in SCRIPT
    assert fingerprint_of(SCRIPT.replace(old, new)) != fingerprint_of(SCRIPT)


def test_file_lines_and_unused_values_do_not_count():
    assert fingerprint_of("\n# A comment\n" + SCRIPT.replace(", 5", ", 0"), "cell.py") == fingerprint_of(SCRIPT)


def test_another_process_finds_the_same_fingerprint(examples):
    script = SCRIPT + "from ibnumba.sweeps.fingerprints import fingerprint\nprint(fingerprint(point))"
    found = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | seed, cwd=examples.parent)
        for seed in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    }
    assert len(found) == 1


def test_values_in_the_users_other_modules_count(tmp_path):
    helpers = types.ModuleType("helpers")
    helpers.__file__, helpers.LEVELS = str(tmp_path / "helpers.py"), 4
    before = fingerprint(point := lambda: helpers.LEVELS)
    helpers.LEVELS = 8
    assert fingerprint(point) != before


def test_what_cannot_be_described_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be recorded"):
        fingerprint(lambda: lock)
