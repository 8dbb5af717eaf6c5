"""A stand-in for cuda-gdb on a GPU: `cuda_gdb.py REAL_CUDA_GDB ARGUMENTS...`.

It relays GDB/MI to the real cuda-gdb. At a stop in a kernel that runtime.cpp runs, it behaves as recorded on a GPU: the
stop has `CudaFocus`, the stack ends at the kernel, and `--thread` moves the focus to the host until the next stop.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

KERNELS = "stand-in-kernels"
RECORDED = (Path(__file__).parent.parent / "recorded/thread-option-loses-focus.mi").read_text()
HOST_STACK = re.search(r"(?m)^\d+(\^done,stack=.*)", RECORDED)[1]
FOCUS = re.search(r"CudaFocus=\{.*?\}", RECORDED)[0]
SEGFAULT = 'signal-name="SIGSEGV",signal-meaning="Segmentation fault"'
ILLEGAL_ADDRESS = 'signal-name="CUDA_EXCEPTION_14",signal-meaning="Warp Illegal Address"'


class Session:
    def __init__(self, command, warnings):
        self.warnings = warnings
        variables = {**os.environ, "STAND_IN_WARNINGS": warnings.name}
        self.gdb = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables, text=True)
        self.pid = None
        self.is_in_kernel = self.has_focus = self.has_faulted = False

    def send(self, line):
        print(line, file=self.gdb.stdin, flush=True)

    def until(self, start):
        """Relays cuda-gdb's lines up to one that begins so, and returns that one."""
        for tagged in self.gdb.stdout:
            line = tagged.replace("[abi:gpu]", "")
            if line.startswith(start):
                return line.rstrip("\n")
            if started := re.match(r'=thread-group-started,id="i1",pid="(\d+)"', line):
                self.pid = started[1]
            if not (line.startswith("=library-") and KERNELS in line):
                print(line, end="", flush=True)
        sys.exit(1)

    def value(self, expression):
        self.send(f'0-data-evaluate-expression "{expression}"')
        return re.search(r'value="(.*)"', self.until("0^"))[1]

    def is_device_code(self, frame):
        address = re.search(r'addr="0x(\w+)"', frame)
        if address is None:
            return False
        mappings = re.findall(rf"(?m)^(\w+)-(\w+) .*{KERNELS}", Path(f"/proc/{self.pid}/maps").read_text())
        return any(int(start, 16) <= int(address[1], 16) < int(end, 16) for start, end in mappings)

    def stop(self):
        record = self.until("*stopped")
        for warning in self.warnings:
            print(f'&"warning: {warning.strip()}\\n"')
        self.is_in_kernel = self.has_focus = self.is_device_code(record)
        if not self.is_in_kernel:
            return record
        block, thread = (self.value(f"*(int *) &{name}") for name in ("standInBlock", "standInThread"))
        focus = FOCUS.replace('blockIdx="(0,', f'blockIdx="({block},').replace(
            'threadIdx="(3,', f'threadIdx="({thread},'
        )
        self.has_faulted = SEGFAULT in record
        record = record.replace(SEGFAULT, ILLEGAL_ADDRESS).replace('arch="i386:x86-64"', 'arch="m68k"')
        return record.replace("*stopped,", f"*stopped,{focus},")

    def on_the_host(self, command):
        """The recorded answer to a question, once the focus has left the kernel."""
        if command.startswith("-stack-list-frames"):
            return HOST_STACK
        if command.startswith("-stack-list-variables"):
            return "^done,variables=[]"
        if name := re.match(r'-data-evaluate-expression [^"]*"\W*(\w+)', command):
            return f'^error,msg="No symbol \\"{name[1]}\\" in current context."'
        return None

    def answer(self, token, command):
        if self.has_faulted and command.startswith("-exec-"):
            sys.exit("the stand-in cannot resume after a fault")
        self.has_focus = self.has_focus and "--thread" not in command
        if self.is_in_kernel and not self.has_focus:
            if recorded := self.on_the_host(command):
                print(token + recorded, flush=True)
                return
            command = command.replace("-exec-next", "-exec-continue")
        self.send(token + command.replace("$errorpc", "$pc"))
        if command.startswith("-target-attach"):
            # The real cuda-gdb gives this command no result, unless it fails.
            print(self.until(("*stopped", f"{token}^")), flush=True)
            return
        reply = self.until(f"{token}^")
        if self.has_focus and "^done,stack=" in reply:
            frames = filter(self.is_device_code, re.findall(r"frame=\{.*?\}", reply))
            reply = f"{token}^done,stack=[{','.join(frames)}]"
        print(reply, flush=True)
        if reply.endswith("^running"):
            print(self.stop(), flush=True)


def main():
    command = sys.argv[1:]
    if "--interpreter=mi" not in command:
        os.execv(command[0], command)
    with tempfile.NamedTemporaryFile("r", dir=os.environ.get("STAND_IN_SCRATCH")) as warnings:
        session = Session(command, warnings)
        for line in sys.stdin:
            session.answer(*re.match(r"(\d*)(.*)", line).groups())


if __name__ == "__main__":
    main()
