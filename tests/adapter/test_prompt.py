"""`devenv debug --debugger mixed`, with piped commands and on a terminal."""

import pexpect

MIXED = ("debug", "--debugger", "mixed")
RUN = ("--", "python", "main.py")
PROMPT = "(devenv) "
SCRIPT = (
    "import border\ndef work(n):\n    result = border.scale(n)\n    print('got', result)\nwork(1)\nwork(21)\nexit(3)\n"
)


def answers(border, *commands, options=(), status=0):
    """What is printed before the first prompt, and then after each command."""
    done = border.devenv(*MIXED, *options, *RUN, input="".join(f"{line}\n" for line in commands), status=status)
    return [answer.strip("\n") for answer in done.stdout.split(PROMPT)]


def test_a_session_in_both_languages(border):
    border.write("main.py", SCRIPT)
    expected = [
        ("break main.py:3 if n > 1", "Breakpoint 1 at main.py:3 if n > 1"),
        ("b fail", "Breakpoint 2 at fail (No library"),
        ("run", "got 3\nBreakpoint 1\n#0  work  main.py:3\n->    3      result = border.scale(n)"),
        ("step", "#0  scale  border.cpp:14"),
        ("next", "#0  scale  border.cpp:15"),
        ("", "#0  scale  border.cpp:16"),
        ("p n * 2", "42"),
        ("bt", "> #0  scale  border.cpp:16\n  #1  work  main.py:3\n  #2  <module>  main.py:6"),
        ("up", "#1  work  main.py:3"),
        ("print [n] * 2", "[21, 21]"),
        ("locals", "n = 21"),
        ("list", "      1  import border\n      2  def work(n):\n->    3"),
        ("down", "#0  scale"),
        ("threads", "> 1  Main thread  scale  border.cpp:16"),
        ("print n = 50", "50"),
        ("finish", "#0  work  main.py:3"),
        ("delete 1", ""),
        ("break", "Breakpoint 2 at fail"),
        ("continue", "got 101\nThe program ended with status 3"),
    ]
    printed = answers(border, *(command for command, _ in expected), status=3)[1:]
    assert [answer[: len(start)] for answer, (_, start) in zip(printed, expected, strict=True)] == [
        start for _, start in expected
    ]


def test_bad_commands_leave_the_session_as_it_is(border):
    border.write("main.py", SCRIPT)
    early = ("bt", "print n", "thread 1", "break 3", "break absent.py:1", "break main.py:0", "delete 9", "setp")
    late = ("up 5", "down", "frame x", "print absent", "print", "thread 7", "break main.py:99")
    _, *printed, _ = answers(border, *early, "step", *late, "next")
    entry, after = printed.pop(len(early)), printed.pop()
    assert [answer for answer in printed if not answer.startswith("error: ")] == []
    assert "did you mean `step`?" in printed[len(early) - 1]
    assert (entry.splitlines()[0], after.splitlines()[0]) == ("#0  <module>  main.py:1", "#0  <module>  main.py:2")


def test_a_breakpoint_that_never_binds_gets_its_cause(border):
    border.write("unbuilt.cpp", "int unbuilt() {\n    return 1;\n}\n")
    border.write("main.py", "import border\n")
    (printed,) = answers(border, options=("--break", "unbuilt.cpp:2"))
    assert "Fix: " in printed


def test_on_a_terminal(border):
    border.write("main.py", "import border\nlong_name = input('name? ')\nprint('spinning')\nborder.spin()\n")
    arguments = [*MIXED, "--break", "main.py:3", *RUN]
    environ = border.environ | {"TERM": "dumb"}
    with pexpect.spawn(border.program, arguments, cwd=border.root, env=environ, timeout=60, encoding="utf-8") as term:

        def type_and_see(keys, *texts):
            term.send(keys)
            for text in texts:
                term.expect_exact(text)

        type_and_see("", "name? ")
        type_and_see("Ada\n", "Breakpoint 1", PROMPT)
        type_and_see("pri\t long_\t * 2\n", "'AdaAda'", PROMPT)
        type_and_see("dropped", "dropped")
        type_and_see("\x03", PROMPT)
        # The up arrow.
        type_and_see("\x1b[A\n", "'AdaAda'", PROMPT)
        type_and_see("continue\n", "spinning\r\n")
        type_and_see("\x03", "Paused", PROMPT)
        type_and_see("quit\n")
        term.expect(pexpect.EOF)
    assert term.exitstatus == 0


def test_pdb_mentions_the_mixed_debugger(border):
    border.write("main.py", SCRIPT)
    assert "`--debugger mixed`" in border.devenv("debug", "--break", "main.py:3", *RUN, input="quit\n").stderr
