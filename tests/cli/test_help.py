"""Help, the manual, and completion in a real shell."""

import re
import subprocess
from pathlib import Path

import pytest
import typer

from devenv.cli.main import app
from tests.support import DEVENV, REPOSITORY

COMMANDS = list(typer.main.get_command(app).commands)
COMPLETE = """
eval "$({program} --show-completion)"
COMP_WORDS=({program} {words}) COMP_CWORD={index}
$(complete -p {program} | sed 's/.*-F //; s/ .*//') {program}
echo "${{COMPREPLY[*]}}"
"""


def test_commands_are_grouped_by_job(empty):
    text = empty.devenv("--help").stdout
    assert re.search(r"(?s)Set up.*\bup\b.*Run and debug.*verify.*Crashes and hangs.*stack.*Clean up.*clean", text)
    assert "Commands" not in text
    listing = empty.devenv("help").stdout
    assert listing.startswith(text)
    assert re.search(r"settings +Settings", listing)


@pytest.mark.parametrize(
    "command",
    [name if name in ("verify", "where") else pytest.param(name, marks=pytest.mark.slow) for name in COMMANDS],
)
def test_help_shows_no_python_type(empty, command):
    text = empty.devenv(command, "-h").stdout
    assert f"Usage: devenv {command}" in text
    assert re.findall(r"<\w+|x>=|None", text) == []
    assert empty.devenv("help", command).stdout == text


def test_a_page_of_the_manual(empty):
    assert empty.devenv("help", "crashes").stdout == (REPOSITORY / "docs/crashes.md").read_text()
    assert empty.devenv("help", "gpu.md#cuda").stdout.startswith("# GPUs")
    assert "`devenv help` lists them" in empty.devenv("help", "absent", status=2).stderr


def test_hints_name_pages_that_exist_and_no_file_of_the_checkout():
    sources = (path.read_text() for path in (REPOSITORY / "devenv").rglob("*.py"))
    code = "\n".join(re.sub(r'(?s)""".*?"""|(?m:^ *#.*?$)', "", text) for text in sources)
    assert re.findall(r"\bdocs/\w+\.md|README\.md", code) == []
    named = set(re.findall(r"`devenv help ([a-z-]+)`", code))
    assert "settings" in named
    assert named <= {page.stem for page in (REPOSITORY / "docs").glob("*.md")}


@pytest.mark.parametrize(
    ("program", "words", "expected"),
    [
        ("devenv", "ver", ["verify"]),
        ("devenv", "up --profile asa", ["asan-debug"]),
        ("devenv-debug", "verify --follow", ["--follow-children"]),
    ],
)
def test_completion_in_bash(empty, program, words, expected):
    script = COMPLETE.format(program=program, words=words, index=len(words.split()))
    env = {**empty.environ, "PATH": f"{Path(DEVENV).parent}:{empty.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True).split() == expected
