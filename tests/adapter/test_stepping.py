"""Stepping between Python and C++, through a real adapter, gdb and Python."""

CPP = "border.cpp"
CALLS = """
import border, json

def callback(n):
    more = n + 1  # callback
    return border.scale(more)  # inner call

def work():
    text = json.dumps([1])  # library
    first = border.scale(21)  # call
    second = border.apply(callback)  # apply call
    return first + second  # sum

work()  # work
print("done")  # print
"""


def test_into_native_code_and_out_again(editor):
    editor.script(CALLS)
    editor.run("library")
    assert editor.stopped() == "library"
    assert [editor.step("stepIn") for _ in range(2)] == ["call", "scale"]
    assert editor.names() == ["scale", "work", "<module>"]
    # Step In passes over the constructor of the vector, which is the library's.
    steps = [editor.step(command) for command in ("next", "stepIn", "next", "next", "next")]
    assert steps == ["vector", "filled", "std::map<std::string, long> named;", 'named.emplace("first", n);', "total"]
    assert editor.step("stepIn") == "twice"
    assert editor.names() == ["twice", "scale", "work", "<module>"]
    assert [editor.step(command) for command in ("stepOut", "stepOut", "next")] == ["total", "call", "apply call"]
    assert editor.evaluate("work", "first") == "43"
    steps = [editor.step(command) for command in ("next", "next", "next", "continue")]
    assert steps == ["sum", "work", "print", "exited"]
    assert (editor.stop["exitCode"], editor.output.text) == (0, "done\n")


def test_a_callback_steps_back_into_python(editor):
    editor.script(CALLS)
    editor.run("apply call")
    assert editor.stopped() == "apply call"
    steps = [editor.step(command) for command in ("stepIn", "next", "stepIn", "next", "stepIn")]
    assert steps == ["apply", "calls back", "callback", "inner call", "scale"]
    assert editor.names() == ["scale", "callback", "apply", "work", "<module>"]
    assert [editor.step("stepOut"), editor.step("stepOut")] == ["inner call", "calls back"]
    assert [editor.step("next") for _ in range(4)] == ["called back", "}", "apply call", "sum"]


def test_a_python_stop_in_a_callback_has_the_native_caller_in_its_stack(editor):
    editor.script(CALLS)
    editor.run("callback")
    assert (editor.stopped(), editor.names()) == ("callback", ["callback", "apply", "work", "<module>"])
    assert editor.evaluate("apply", "given") == "20"


def test_step_over_stays_on_its_side_unless_a_breakpoint_comes_first(editor):
    editor.script(CALLS)
    editor.run((CPP, "calls back"), (CPP, "total"))
    assert editor.stopped() == "total"
    editor.set(CPP, "calls back")
    editor.set(CPP, "twice", logMessage="n is {n}")
    assert editor.step("next") == "result"
    assert "n is 21" in editor.adapter.console.text
    editor.set(CPP, "calls back")
    assert [editor.step("continue"), editor.step("next")] == ["calls back", "called back"]


def test_a_library_that_is_loaded_during_the_step(editor):
    editor.script("import ctypes\nanswer = ctypes.CDLL('./border.so').exported(1)  # call\nprint(answer)  # after\n")
    editor.run("call")
    assert editor.stopped() == "call"
    assert [editor.step(command) for command in ("stepIn", "stepOut", "next")] == ["exported", "call", "after"]


def test_out_of_native_code_that_is_raising(editor):
    editor.script("import border\ntry:\n    border.fail()\nexcept ValueError as e:  # handler\n    print(e)\n")
    editor.run((CPP, "raising"))
    assert editor.stopped() == "raising"
    assert (editor.step("stepOut"), editor.names()) in (("handler", ["<module>"]), ("border.fail()", ["<module>"]))
    assert (editor.step("continue"), editor.output.text) == ("exited", "thrown\n")


def test_in_a_thread_while_another_calls_the_same_function(editor):
    editor.script("""
import border, threading, time
def noise():
    while True:
        border.scale(0)
def work():
    time.sleep(0.1)
    answer = sum(range(3_000_000)) and border.scale(7)  # call
    print(answer)  # after
threading.Thread(target=noise, daemon=True).start()
threading.Thread(target=work).start()
""")
    editor.run("call")
    assert editor.stopped() == "call"
    thread = editor.thread
    assert [editor.step("stepIn"), editor.step("next")] == ["scale", "vector"]
    assert (editor.thread, editor.names(), editor.evaluate("scale", "n")) == (thread, ["scale", "work"], "7")
    assert [editor.step("stepOut"), editor.step("next"), editor.thread] == ["call", "after", thread]
    assert (editor.step("continue"), editor.output.text) == ("exited", "15\n")


def test_a_fork_during_step_in_does_not_keep_the_traps(editor):
    script = "import border, os\nstatus = os.wait()[1] if os.fork() else os._exit(border.scale(1))  # fork\n"
    editor.script(f"{script}print(status >> 8)  # after\n")
    editor.run("fork", followChildren=False)
    assert editor.stopped() == "fork"
    assert (editor.step("stepIn"), editor.evaluate("<module>", "status >> 8")) == ("after", "3")


def test_over_an_await(editor):
    editor.script("""
import asyncio
async def inner():
    await asyncio.sleep(0.01)  # await
    return 1  # resumed
async def outer():
    await inner()
asyncio.run(outer())
""")
    editor.run("await")
    assert editor.stopped() == "await"
    assert editor.step("next") == "resumed"


def step_into(editor, label):
    """Step into one of the line's calls. Returns the labels of all of them, and where it stops."""
    targets = editor.call("stepInTargets", frameId=editor.frames()[0]["id"])["targets"]
    ids = {target["label"]: target["id"] for target in targets}
    editor.call("stepIn", threadId=editor.thread, targetId=ids[label])
    return list(ids), editor.stopped()


def test_into_a_chosen_call_on_both_sides(editor, python):
    editor.script(
        "import border\ndef name():\n    return 'é'  # name\nborder.scale(len('é')), border.measure(name())  # call\n"
    )
    editor.run("call")
    editor.stopped()
    if python == "3.10":
        assert editor.call("stepInTargets", frameId=editor.frames()[0]["id"]) == {"targets": []}
        return
    labels, _ = step_into(editor, "border.measure(name())")
    assert labels == ["len('é')", "border.scale(len('é'))", "name()", "border.measure(name())"]
    assert editor.names() == ["measure", "<module>"]
    editor.set(CPP, "measured")
    assert editor.step("continue") == "measured"
    assert step_into(editor, "visit()") == (["twice(long)", "visit()"], "visit")
