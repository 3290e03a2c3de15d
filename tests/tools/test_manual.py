"""The manual against the program: its commands exist, its links resolve, and the output that it shows is real."""

import os
import re
import shlex
import subprocess
import unittest
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from program import FENCED, PROGRAM, ROOT, ProgramTest

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
CALL = r"(?:rackcast|build/rackcast|tools/run) "
TAKE_EXAMPLES = {"run", "compare", "plan", "sweep", "design", "parts", "export", "examples"}


def prose_of(text: str) -> str:
    return FENCED.sub("", text)


def calls_in(text: str) -> Iterator[list[str]]:
    """The arguments of each call of the program, in a fenced block or between backticks."""
    lines = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(text))]
    for kind, block in FENCED.findall(text):
        typed = block.replace("\\\n", " ").splitlines()
        lines += [line for line in typed if kind != "console" or line.startswith("$ ")]
    for line in lines:
        for call in re.findall(rf"(?:^\s*|^\$ |[|;&] ){CALL}(.*?)(?= \\?[|>&<] | && |; | 2>| #|$)", line):
            yield shlex.split(call)


@cache
def help_text(*words: str) -> str:
    return subprocess.run([PROGRAM, *words, "--help"], capture_output=True, text=True, check=False).stdout


def faults_of_call(words: list[str]) -> Iterator[str]:
    if not words or not words[0].islower() or words[0] in ("help", "--help", "--version"):
        return
    command, *rest = words
    if not help_text(command):
        yield f"no command {command}"
        return
    takes_value = {"--help": False}
    for short, flag, value in re.findall(r"^  (?:(-\w), )?(--[\w-]+)( [A-Z])?", help_text(command), re.MULTILINE):
        takes_value[short] = takes_value[flag] = bool(value)
    for before, word in zip(words, rest):
        if re.match(r"--?[a-z]", word) and word.split("=")[0] not in takes_value:
            yield f"{command} has no flag {word}"
        elif re.match(r"(scenarios|calibrate|tests)/[^A-Z]*$", word) and before not in ("-o", "--output"):
            if not any(ROOT.glob(word)):
                yield f"no file {word}"
        elif command in TAKE_EXAMPLES and not takes_value.get(before) and re.fullmatch(r"[a-z][a-z0-9-]+", word):
            if not (ROOT / f"scenarios/examples/{word}.json").exists():
                yield f"no example {word}"


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    prose = re.sub(r"`[^`]*`", "", prose_of(page.read_text("utf-8")))
    for link in re.findall(r"\]\(([^)\s]+)\)", prose) + re.findall(r'(?:src|href)="([^"]+)"', prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and (not target.exists() or (anchor and anchor not in anchors_of(target))):
            yield link


def shows(shown: str, printed: str) -> bool:
    """Whether the lines shown were printed, one after another but for where a line of dots skips some."""
    rest = "\n" + "".join(line.rstrip() + "\n" for line in printed.splitlines())
    for part in re.split(r"(?m)^ *\.\.\.$", shown):
        lines = "\n" + "".join(line.rstrip() + "\n" for line in part.strip("\n").splitlines())
        if lines not in rest:
            return False
        rest = rest[rest.index(lines) + len(lines) - 1 :]
    return True


class Manual(ProgramTest):
    def test_the_checks_notice_faults(self) -> None:
        page = self.folder / "page.md"
        page.write_text(
            "# A title\n[a](#a-title) [b](#other) [c](absent.md) `rackcast compare node-size --set a=b`\n"
            "```sh\ntools/run comapre x.json\ncat x | rackcast run node-sise \\\n  --top 3 > out # --none\n```\n",
            encoding="utf-8",
        )
        faults = [fault for call in calls_in(page.read_text("utf-8")) for fault in faults_of_call(call)]
        self.assertEqual(faults, ["no command comapre", "no example node-sise", "run has no flag --top"])
        self.assertEqual(list(broken_links(page)), ["#other", "absent.md"])
        self.assertTrue(shows("a\nb\n...\nd\n", "a\nb\nc\nd\n"))
        for shown in ("a\nc\n", "c\n...\na\n", "e\n"):
            self.assertFalse(shows(shown, "a\nb\nc\nde\n"), shown)

    def test_commands_flags_and_examples_exist(self) -> None:
        calls = [(page, call) for page in PAGES for call in calls_in(page.read_text("utf-8"))]
        self.assertTrue(calls)
        self.assertEqual([f"{page.name}: {fault}" for page, call in calls for fault in faults_of_call(call)], [])

    def test_links_resolve(self) -> None:
        self.assertEqual([f"{page.name}: {link}" for page in PAGES for link in broken_links(page)], [])

    def test_console_blocks_show_what_the_program_prints(self) -> None:
        for page in PAGES:
            # A page's blocks run in order, in a folder of its own that looks like the checkout.
            folder = self.folder / page.stem
            (folder / "tools").mkdir(parents=True)
            (folder / "tools/run").symlink_to(PROGRAM)
            for name in ("scenarios", "calibrate", "tests"):
                (folder / name).symlink_to(ROOT / name)
            for kind, block in FENCED.findall(page.read_text("utf-8")):
                if named := re.fullmatch(r"\w+ ([\w-]+\.\w+)", kind):  # ```jsonc offer.json
                    (folder / named[1]).write_text(block, encoding="utf-8")
                elif kind == "console" and re.match(rf"\$ {CALL}", block):
                    self.check_session(page, folder, block)

    def check_session(self, page: Path, folder: Path, block: str) -> None:
        environment = {**self.environment, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        for entry in re.split(r"(?m)^\$ ", block.replace("\\\n", " "))[1:]:
            line, _, shown = entry.partition("\n")
            if not re.match(CALL, line):
                continue
            with self.subTest(page=page.name, line=line):
                done = subprocess.run(
                    ["bash", "-c", f"exec 2>&1 </dev/null; {line}"],
                    cwd=folder,
                    env=environment,
                    stdout=subprocess.PIPE,
                    encoding="utf-8",
                    timeout=600,
                    check=False,
                )
                self.assertTrue(shows(shown, done.stdout), f"it prints:\n{done.stdout}")
                # A refusal passes only where the page shows it.
                self.assertTrue(done.returncode == 0 or "rackcast: " in shown, done.stdout)


if __name__ == "__main__":
    unittest.main()
