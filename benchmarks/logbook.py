"""How many cells of real logbooks are read right, before and after a model is taught their hands.

    python benchmarks/logbook.py MODEL TAUGHT SCORED

TAUGHT and SCORED are lists of path;text. MODEL is left as it is. The second table sorts the
mistakes by kind.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from facerec.recognition.model_file import read_model
from facerec.workflows.texts import Scored, enroll_texts, readings_of


def kind_of(mistake: Scored) -> str:
    if not mistake.is_wrong_and_sure:
        return "a question mark"
    read, written = ("".join(filter(str.isdigit, text)) for text in (mistake.read, mistake.written))
    if read == written:
        return "a point or a sign is missing or extra"
    return "a wrong digit" if len(read) == len(written) else "a digit is missing or extra"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "taught", "scored"):
        parser.add_argument(name)
    options, kinds = parser.parse_args(), []

    def row(name: str, model: Path) -> None:
        start = time.process_time()
        scored = readings_of(read_model(model), options.scored, {})[1]
        each = 1000 * (time.process_time() - start) / len(scored)
        right = sum(cell.is_right for cell in scored) / len(scored)
        wrong = sum(cell.is_wrong_and_sure for cell in scored) / len(scored)
        print(f"| {name} | {len(scored):,} | {right:.1%} | {wrong:.1%} | {each:.0f} |", flush=True)
        kinds.append(Counter(kind_of(cell) for cell in scored if not cell.is_right))

    print("| Model | Cells | Exactly right | Wrong, with no ? | ms a cell |\n|---|--:|--:|--:|--:|")
    row("as it comes", Path(options.model))
    with tempfile.TemporaryDirectory() as folder:
        copy, start = Path(shutil.copy(options.model, folder)), time.process_time()
        learnt = enroll_texts(copy, options.taught, {})
        row(f"taught {learnt['paired']:,} cells, in {time.process_time() - start:.0f} s", copy)
    print("\n| Mistake | As it comes | Taught |\n|---|--:|--:|")
    for kind, _ in (kinds[0] + kinds[1]).most_common():
        print(f"| {kind} | {kinds[0][kind]} | {kinds[1][kind]} |")


if __name__ == "__main__":
    main()
