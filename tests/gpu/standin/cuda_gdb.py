"""A stand-in for cuda-gdb on a GPU: `cuda_gdb.py REAL_CUDA_GDB ARGUMENTS...`.

It relays GDB/MI to the real cuda-gdb. At a stop in a kernel that runtime.cpp runs, it behaves as recorded on a GPU: the
stop has `CudaFocus`, the stack ends at the kernel, and `--thread` moves the focus to the host.

The rest follows cuda-gdb's source and manual: moving the focus, stopping at launches, and a host thread that waits in a
blocking launch. Threads take turns here, so the focus can move only to a later one, which is run up to the same place.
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
FRAME = r"frame=\{.*?\}"


class Session:
    def __init__(self, command, warnings):
        self.warnings = warnings
        variables = {**os.environ, "STAND_IN_WARNINGS": warnings.name}
        self.gdb = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables, text=True)
        self.pid = self.launch_breakpoint = None
        self.is_in_kernel = self.has_focus = self.has_faulted = False
        self.stops_at_faults = True

    def send(self, line):
        print(line, file=self.gdb.stdin, flush=True)

    def until(self, start, *, relay=True):
        """Relays cuda-gdb's lines up to one that begins so, and returns that one."""
        for tagged in self.gdb.stdout:
            line = re.sub(r'\[abi:gpu\](<[^("]*>)?(\([^"]*\)(?="))?', r"\1", tagged)
            if line.startswith(start):
                return line.rstrip("\n")
            if started := re.match(r'=thread-group-started,id="i1",pid="(\d+)"', line):
                self.pid = started[1]
            if relay and not (line.startswith("=library-") and KERNELS in line):
                print(line, end="", flush=True)
        sys.exit(1)

    def ask(self, command):
        """The answer to a command of the stand-in's own."""
        self.send(f"0{command}")
        return self.until("0^")

    def run(self, command):
        """The stop after a command of the stand-in's own."""
        self.ask(command)
        return self.until("*stopped")

    def value(self, expression):
        return re.search(r'value="(.*)"', self.ask(f'-data-evaluate-expression "{expression}"'))[1]

    def is_device_code(self, frame):
        address = re.search(r'addr="0x(\w+)"', frame)
        if address is None:
            return False
        mappings = re.findall(rf"(?m)^(\w+)-(\w+) .*{KERNELS}", Path(f"/proc/{self.pid}/maps").read_text())
        return any(int(start, 16) <= int(address[1], 16) < int(end, 16) for start, end in mappings)

    def device_depth(self):
        return sum(map(self.is_device_code, re.findall(FRAME, self.ask("-stack-list-frames 0 20"))))

    def coordinates(self):
        return tuple(int(self.value(f"*(int *) &{name}")) for name in ("standInBlock", "standInThread"))

    def focus(self):
        block, thread = self.coordinates()
        return FOCUS.replace('blockIdx="(0,', f'blockIdx="({block},').replace(
            'threadIdx="(3,', f'threadIdx="({thread},'
        )

    def stop(self):
        record = self.until("*stopped")
        if self.is_in_kernel and "end-stepping-range" in record and not self.is_device_code(record):
            # The warp has ended, and the program runs on.
            record = self.run("-exec-continue")
        if f'bkptno="{self.launch_breakpoint}"' in record:
            record = self.enter_kernel()
        for warning in self.warnings:
            print(f'&"warning: {warning.strip()}\\n"')
        self.is_in_kernel = self.has_focus = self.is_device_code(record)
        if not self.is_in_kernel:
            return record
        self.has_faulted = SEGFAULT in record
        if self.has_faulted and not self.stops_at_faults:
            self.is_in_kernel = False
            return self.run("-exec-continue")
        record = record.replace(SEGFAULT, ILLEGAL_ADDRESS).replace('arch="i386:x86-64"', 'arch="m68k"')
        return record.replace("*stopped,", f"*stopped,{self.focus()},")

    def enter_kernel(self):
        """From the stop in `standInLaunching`, run to the kernel's first line."""
        self.ask(f"-break-insert -t *{self.value('*(long *) &standInKernel')}")
        record = self.run("-exec-continue")
        if "fullname=" in record:
            record = self.run("-exec-next")
        return record.replace('reason="end-stepping-range",', "")

    def break_on_launch(self, is_wanted):
        if self.launch_breakpoint:
            self.ask(f"-break-delete {self.launch_breakpoint}")
        added = self.ask("-break-insert -f standInLaunching") if is_wanted else ""
        self.launch_breakpoint = re.search(r'number="(\d+)"', added)[1] if added else None
        return "^done"

    def switch_focus(self, command):
        refusal = '^error,msg="Invalid coordinates requested. CUDA focus unchanged."'
        if not self.is_in_kernel:
            return refusal
        now = self.coordinates()
        named = dict(re.findall(r"(block|thread) *\(?(\d+)", command))
        wanted = (int(named.get("block", now[0])), int(named.get("thread", now[1])))
        sizes = [int(self.value(f"*(int *) &{name}")) for name in ("standInGridSize", "standInBlockSize")]
        if wanted < now or wanted[0] >= sizes[0] or wanted[1] >= sizes[1]:
            return refusal
        self.ask("-stack-select-frame 0")
        if wanted != now:
            self.run_to(wanted)
        self.has_focus = True
        return f"^done,{self.focus()}"

    def run_to(self, coordinates):
        number = re.search(r'number="(\d+)"', self.ask(f"-break-insert *{self.value('(long) $pc')}"))[1]
        while self.coordinates() != coordinates:
            self.send("0-exec-continue")
            self.until("*stopped", relay=False)
        self.ask(f"-break-delete {number}")

    def waits_in_launch(self):
        return b"CUDA_LAUNCH_BLOCKING=1" in Path(f"/proc/{self.pid}/environ").read_bytes().split(b"\0")

    def on_the_host(self, command):
        """The recorded answer to a question, once the focus has left the kernel."""
        level = re.search(r"--frame (\d+)", command)
        if self.waits_in_launch() and "--thread" in command and (not level or int(level[1]) >= self.device_depth()):
            return None
        if command.startswith("-stack-list-frames"):
            return HOST_STACK
        if command.startswith("-stack-list-variables"):
            return "^done,variables=[]"
        if name := re.match(r'-(?:data-evaluate-expression|var-create) [^"]*"\W*(\w+)', command):
            return f'^error,msg="No symbol \\"{name[1]}\\" in current context."'
        return None

    def own_answer(self, command):
        """The answer to a command that the real cuda-gdb does not get, or else None."""
        if command.startswith("-cuda-focus-switch"):
            return self.switch_focus(command)
        if command.startswith("-gdb-set cuda break_on_launch"):
            return self.break_on_launch(command.endswith("application"))
        if self.has_focus and command.startswith("-exec-finish") and self.device_depth() == 1:
            return '^error,msg="\\"finish\\" not meaningful in the outermost frame."'
        return self.on_the_host(command) if self.is_in_kernel and not self.has_focus else None

    def answer(self, token, command):
        if self.has_faulted and command.startswith("-exec-"):
            sys.exit("the stand-in cannot resume after a fault")
        if handling := re.search(r'"handle (?:all|.*\bCUDA_EXCEPTION_14\b.*?) (nostop|stop)', command):
            self.stops_at_faults = handling[1] == "stop"
        self.has_focus = self.has_focus and "--thread" not in command
        if reply := self.own_answer(command):
            print(token + reply, flush=True)
            return
        if self.is_in_kernel and not self.has_focus:
            command = re.sub(r"^-exec-(next|step|finish)\b", "-exec-continue", command)
        self.send(token + command.replace("$errorpc", "$pc"))
        if command.startswith("-target-attach"):
            # The real cuda-gdb gives this command no result, unless it fails.
            print(self.until(("*stopped", f"{token}^")), flush=True)
            return
        reply = self.until(f"{token}^")
        if self.is_in_kernel and "^done,stack=" in reply:
            frames = (frame for frame in re.findall(FRAME, reply) if self.is_device_code(frame) == self.has_focus)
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
