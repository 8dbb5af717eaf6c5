"""How the compiler wrapper parses and rewrites a command line."""

import pytest

from devenv.build.wrapper import flags


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("-O3 -g0 -flto=auto -c a.c", "-c a.c"),
        ("-s -Wl,-s -Wl,-z,now,--strip-all -Xlinker -S a.o", "-Wl,-z,now a.o"),
        ("-ffile-prefix-map=/a=. -gsplit-dwarf -Wp,-D_FORTIFY_SOURCE=2 a.c", "a.c"),
        ("-Wl,-O1 -DNDEBUG -o -s -static -shared -Xlinker -O2", "-Wl,-O1 -DNDEBUG -o -s -static -shared -Xlinker -O2"),
    ],
)
def test_only_what_defeats_a_debugger_is_dropped(given, kept):
    assert flags.for_debugging(given.split(), ["-O0"]) == [*kept.split(), "-O0"]


def test_response_files_are_looked_into(empty):
    path = empty.write("args", '-O3 "a b.c"')
    assert flags.read_response_files([f"@{path}", "@absent"]) == ["-O3", "a b.c", "@absent"]


def test_dependency_rules_are_unescaped():
    assert flags.dependencies("a.o: a\\ b.c \\\n  $$x.h\nx.h:\n") == ["a b.c", "$x.h"]
