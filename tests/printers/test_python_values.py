"""Python's objects under both native debuggers, and a project's own printers."""

import pytest

AT = "src/plain.c:/PyLong_AsLong/"
VALUE = "[1, -2**70, 2.5, 'é€', b'x', None, True, (1,), {'a': [3]}, len]"
OWN = {
    "gdb": "import gdb\nclass P:\n    def to_string(self):\n        return 'WORD'\n"
    "gdb.pretty_printers.append(lambda v: P() if str(v.type) == 'PyModuleDef' else None)\n",
    "lldb": "def __lldb_init_module(debugger, _):\n"
    "    debugger.HandleCommand('type summary add -s WORD PyModuleDef')\n",
}


@pytest.fixture
def check(bare, debugger):
    bare.compile("-O0", "-g")

    def run(argument, *options):
        bare.write("main.py", f"import plain\nloop = []\nloop += [loop, loop]\nplain.scale({argument})\n")
        return bare.check(AT, "--debugger", debugger, *options, "--", "python", "main.py")

    return run


def test_objects_print_as_their_values(check):
    nonsense = ("--print", "(PyObject *) 0", "--print", "(PyObject *) 8", "--print", "(PyObject *) &module.m_size")
    values = list(check(VALUE, "--print", "arg", *nonsense)["values"].values())
    assert values[0].startswith(f"{repr(eval(VALUE)[:-1])[:-1]}, <builtin_function_or_method at 0x")
    assert [values[1], *(value[:11] for value in values[2:])] == ["NULL", "<unreadable", "<unreadable"]


def test_cyclic_and_large_values_stay_short(check):
    text = check("(loop, list(range(10**6)))", "--print", "arg")["values"]["arg"]
    assert text == "([[...], [...]], [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ...])"


def test_a_projects_own_printers_and_a_broken_one(bare, debugger, check):
    for name, text in OWN.items():
        bare.write(f"my {name}/own_{name}.py", text)
    bare.write("devenv.toml", "debug.printers = ['my gdb/own_gdb.py', 'my lldb/own_lldb.py']")
    assert check("1", "--expect", "module=WORD")["verdict"] == "hit"
    bare.write(f"my {debugger}/own_{debugger}.py", "import absent\n")
    assert check("1", "--expect", "module=WORD")["verdict"] == "wrong-value"
