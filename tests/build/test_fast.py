"""`build.fast`, on a generated CMake project whose sources share a header. Two of them define the same name."""

import json
import signal

from tests.support import wait_until

UNITS = 20
RUN = ("--", ".devenv-state/build/app")


def generate(project):
    project.write("include/common.h", "#pragma once\n#include <string>\n#include <vector>\nconstexpr int BASE = 0;\n")
    for n in range(UNITS):
        clash = "static int own() { return 0; }" if n in (9, 10) else ""
        body = f"int f{n}() {{\n    std::vector<int> all{{BASE + {n}}};\n    return all[0];\n}}\n"
        project.write(f"src/u{n:02}.cpp", f'#include "common.h"\n{clash}\n{body}')
    project.write("src/u19.cpp", "#define BASE SHADOWED\n" + project.read("src/u19.cpp"))
    declared, called = (" ".join(form.format(n) for n in range(UNITS)) for form in ("int f{}();", "+ f{}()"))
    project.write("main.cpp", f'#include <cstdio>\n{declared}\nint main() {{\n    printf("%d", {called});\n}}\n')
    sources = "file(GLOB all src/*.cpp)\nadd_library(parts STATIC ${all})\ninclude_directories(include)"
    program = "add_executable(app main.cpp)\ntarget_link_libraries(app parts)"
    project.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\nproject(a CXX)\n{sources}\n{program}\n")
    project.write("devenv.toml", "build.fast = true")


def groups(project):
    """The size of each compiled source's unity group, by the source's name."""
    units = (json.loads(path.read_text()) for path in project.root.glob(".devenv-state/envs/*/journal/units/*.json"))
    return {unit["source"].rpartition("/")[2]: len(unit.get("group", ())) for unit in units}


def test_groups_a_header_a_clash_an_interruption_and_edits(empty):
    generate(empty)
    before = empty.files()
    interrupted = empty.start("build")
    wait_until(lambda: groups(empty), 600)
    interrupted.send_signal(signal.SIGINT)
    assert interrupted.wait() == 130
    assert empty.report("up")["ok"]
    assert before.items() <= empty.files().items()
    assert empty.devenv("run", *RUN).stdout == "190"
    assert [groups(empty)[name] for name in ("u00.cpp", "u09.cpp", "u18.cpp", "u19.cpp")] == [8, 8, 3, 0]
    fast = next(empty.root.glob(".devenv-state/envs/*/journal/fast"))
    assert (len(list(fast.glob("headers/*.pch"))), len(list(fast.glob("unity/*.clashes")))) == (1, 1)
    assert "common.h" in next(fast.glob("headers/*.hpp")).read_text()
    for n in (3, 10):
        assert empty.check(f"src/u{n:02}.cpp:/return all/", "--expect", f"all=/\\{{{n}\\}}/", *RUN)["verdict"] == "hit"

    assert "no work" in empty.devenv("run", "ninja", "-C", ".devenv-state/build", "-n").stdout

    # The first is its group's leader.
    for name, total in (("u00", "1190"), ("u03", "2190")):
        empty.edit(f"src/{name}.cpp", "BASE +", "BASE + 1000 +")
        assert empty.check("src/u05.cpp:/return all/", *RUN)["verdict"] == "stale"
        empty.devenv("build")
        assert (empty.devenv("run", *RUN).stdout, groups(empty)[f"{name}.cpp"]) == (total, 0)
    assert groups(empty)["u05.cpp"] == 6
    empty.edit("include/common.h", "BASE = 0", "BASE = 1")
    empty.devenv("build")
    assert empty.devenv("run", *RUN).stdout == "2210"
    empty.edit("src/u12.cpp", "all[0]", "absent")
    assert "src/u12.cpp:5:12: error" in empty.devenv("build", status=3).stderr


def test_a_large_project_is_told_of_it(empty):
    for n in range(101):
        empty.write(f"src/{n}.cpp", "")
    empty.write("CMakeLists.txt", "message(FATAL_ERROR stop)")
    assert "`fast = true`" in empty.devenv("build", status=3).stderr


def test_init_builds_a_vendored_requirement_in_place_of_its_wheel(empty):
    empty.write("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\ndependencies = ['Apache_TVM-ffi>=9', 'six']")
    empty.write("3rdparty/ffi/pyproject.toml", "[project]\nname = 'apache-tvm-ffi'\nversion = '0.1'")
    empty.write("3rdparty/other/pyproject.toml", "[project]\nname = 'other'\nversion = '1'")
    empty.devenv("init")
    assert 'editable = ["3rdparty/ffi", "."]' in empty.read("devenv.toml")
    assert 'profile = "tvm-debug"' in empty.read("devenv.toml")
