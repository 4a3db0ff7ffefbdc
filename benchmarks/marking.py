"""The time that `assign` and `check` take for a class whose solutions are all right.

    python benchmarks/marking.py [STUDENTS]

The class has 100 students unless you give another number. Every second one hands in a notebook.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path


def timed(folder: Path, line: str) -> None:
    before, start = os.times(), time.perf_counter()
    command = [sys.executable, "-m", "facerec", *line.split()]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])  # of the command and all its processes
    print(f"facerec {line}: {time.perf_counter() - start:.1f} s, and {cpu:.1f} s of CPU time")


def main(count: int) -> None:
    names = [f"Student {number:03}" for number in range(1, count + 1)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "students.csv").write_text("\n".join(["Name", *names]))
        timed(folder, "assign class --roster students.csv --key keys")
        with zipfile.ZipFile(folder / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for at, student in enumerate(names):
                code = (folder / "keys" / student / "solution.py").read_text("utf-8")
                notebook = json.dumps({"cells": [{"cell_type": "code", "source": code}]})
                suffix, content = (".ipynb", notebook) if at % 2 else (".py", code)
                archive.writestr(f"{student}_{at}_assignsubmission_file/solution{suffix}", content)
        timed(folder, "check all.zip --key keys --feedback feedback")
        rows = list(csv.DictReader((folder / "marks.csv").read_text("utf-8").splitlines()))
        print(f"{sum(row['total'] == '9' for row in rows)} of {len(rows)} students have full marks")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
