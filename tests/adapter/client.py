"""An editor's side of a debug session. Lines are named by the comments that end them."""

import contextlib
import subprocess
import threading
from pathlib import Path

from devenv.dap import client
from devenv.target.inbox import Inbox, Tail

BUG = "bug in devenv"


class Connection(client.Connection):
    """A connection that keeps each report of a bug, whether it came as output or in a response that no test read."""

    def __init__(self, *arguments):
        self.bugs = []
        self.closed = threading.Event()
        super().__init__(*arguments)

    def _messages(self, reader):
        try:
            for message in super()._messages(reader):
                if BUG in message.get("message", ""):
                    self.bugs.append(message["message"])
                yield message
        finally:
            if BUG in self.console.text:
                self.bugs.append(self.console.text)
            self.closed.set()


class Editor:
    def __init__(self, workspace, command=None):
        self.root = workspace.root
        command = command or [*workspace.prefix, workspace.program, "dap"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, cwd=self.root, env=workspace.environ, **pipes)
        self.output = Tail()
        self.adapter = Connection(self.process.stdout, self.process.stdin, Inbox(120), self.output)
        self.call = self.adapter.call
        self.thread = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        self.process.wait(30)
        assert self.adapter.closed.wait(30)
        assert not self.adapter.bugs, "\n".join(self.adapter.bugs)

    def line(self, file, mark):
        lines = (self.root / file).read_text().splitlines()
        (number,) = (n for n, line in enumerate(lines, 1) if line.endswith((f"# {mark}", f"// {mark}")))
        return number

    def set(self, file, *marks, **keys):
        points = [{"line": mark if isinstance(mark, int) else self.line(file, mark), **keys} for mark in marks]
        return self.call("setBreakpoints", source={"path": str(self.root / file)}, breakpoints=points)["breakpoints"]

    def begin(self, **arguments):
        self.adapter.reply(self.adapter.begin("launch", {"program": "main.py", **arguments}))

    def attach(self, *places, **arguments):
        self.adapter.reply(self.adapter.begin("attach", arguments))
        self.configure(*places)

    def run(self, *places, **arguments):
        """Launches with a breakpoint at each mark, or each pair of a file and a mark."""
        self.begin(**arguments)
        self.configure(*places)

    def configure(self, *places):
        pairs = [("main.py", place) if isinstance(place, str) else place for place in places]
        for file in dict(pairs):
            self.set(file, *(mark for own, mark in pairs if own == file))
        self.call("configurationDone")

    def event(self, *names):
        return self.adapter.inbox.take(lambda message: message.get("event") in names)

    def stopped(self):
        """The mark of the line where it stops, or else the line's text. `exited` if it does not stop."""
        message = self.event("stopped", "exited")
        self.stop = message["body"]
        if message["event"] == "exited":
            return "exited"
        self.thread = self.stop["threadId"]
        top = next((frame for frame in self.frames() if frame.get("presentationHint") != "subtle"), None)
        text = Path(top["source"]["path"]).read_text().splitlines()[top["line"] - 1] if top else ""
        return text.rpartition("// " if "// " in text else "# ")[2].strip()

    def step(self, command):
        self.call(command, threadId=self.thread)
        return self.stopped()

    def frames(self, thread=None):
        return self.call("stackTrace", threadId=thread or self.thread)["stackFrames"]

    def names(self):
        return [frame["name"] for frame in self.frames() if frame.get("presentationHint") != "subtle"]

    def frame(self, name):
        return next(frame["id"] for frame in self.frames() if frame["name"] == name)

    def children(self, holder, **page):
        listed = self.call("variables", variablesReference=holder["variablesReference"], **page)["variables"]
        return {variable["name"]: variable for variable in listed}

    def locals(self, name):
        return self.children(self.scope(name))

    def scope(self, name, index=0):
        return self.call("scopes", frameId=self.frame(name))["scopes"][index]

    def evaluate(self, name, expression, context="repl"):
        return self.call("evaluate", frameId=self.frame(name), expression=expression, context=context)["result"]
