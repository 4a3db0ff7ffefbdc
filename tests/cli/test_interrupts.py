"""Ctrl+C while the program is still loading."""

import subprocess
import sys
from pathlib import Path

import pytest

STARTS = {
    "facerec": "from facerec.cli import main; main()",
    "python -m facerec": "runpy.run_module('facerec', run_name='__main__')",
    "run.py": f"runpy.run_path({str(Path(__file__).parents[2] / 'run.py')!r}, run_name='__main__')",
}
INTERRUPTING = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)

class Interrupter:
    def find_spec(self, name, *_):
        if name == "typer":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                {then}

sys.meta_path.insert(0, Interrupter())
"""


@pytest.mark.parametrize("then", ["raise", "raise ImportError('as numpy does') from None"])
@pytest.mark.parametrize("start", STARTS)
def test_an_interrupted_start_is_silent(start, then):
    script = INTERRUPTING.format(then=then) + STARTS[start]
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")
