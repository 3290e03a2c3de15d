"""One study through each door: all must give the command line's JSON, byte for byte. Each door runs it once."""

import os
import sys
from pathlib import Path

from server import Server

PACKAGES = Path(os.environ.get("RACKCAST_BUILD", Path(__file__).parents[2] / "build")).resolve() / "python"
PYTHON_BUILT = PACKAGES.is_dir()
if PYTHON_BUILT:
    sys.path.insert(0, str(PACKAGES))
    import rackcast


def assert_same_answer(test, example: dict[str, str]) -> str:
    """`test` is a ProgramTest. Leaves report.html in its folder, and returns the report as text."""
    command, name = example["command"], example["name"]
    printed = test.answer(command, name, "--json", "--html", "report.html")
    if "the timeline shows" in printed:  # a warning about the report's picture, which the other doors do not draw
        printed = test.answer(command, name, "--json")
    with Server(test.folder) as server:
        answers = {"The server": server.answer(command, test.answer("examples", name))}
    if PYTHON_BUILT:
        answer = getattr(rackcast, command)(name, progress=False)
        answers["Python"], text = answer.json, str(answer)
    else:
        text = test.answer(command, name)
    for door, given in answers.items():
        test.assertTrue(given == printed, f"{door} and the command line differ")
    return text
