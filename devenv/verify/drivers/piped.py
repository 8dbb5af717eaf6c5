"""The driver for an entry with `pipeTransport`."""

import os
from pathlib import Path

from devenv.errors import UsageError
from devenv.files import file_digest
from devenv.launch.entry import Pipe
from devenv.target.gdb import piped
from devenv.target.tree import ProcessTree
from devenv.target.values import Stop
from devenv.verify.drivers.gdb import GdbDriver


class PipedDriver(GdbDriver):
    """Whether a binary is current is judged here, so the far end's must be the same as this machine's."""

    @property
    def _pipe(self) -> Pipe:
        assert self.launch.pipe is not None
        return self.launch.pipe

    def start(self) -> None:
        opening = piped.open_piped(self.launch, self._pipe, self.deadline, self.output, self._on_event)
        self._stopped = self._far = self.resources.enter_context(opening)
        self._tree = ProcessTree(self._far, self._far.options, None, self._on_event)
        self.resources.callback(self._record_loaded)
        for check, refusal in self._set_breakpoints(self._far).items():
            check.refusal, check.is_done = refusal, True

    def _record_loaded(self) -> None:
        self._record_run()
        self.run.loaded.clear()
        for binary in self._far.loaded:
            self.run.load(self._here(binary))

    def _here(self, binary: Path) -> Path:
        """This machine's path for one of the far end's."""
        binary = Path(os.path.normpath(binary))
        for far, here in self._pipe.folders.items():
            if binary.is_relative_to(far):
                return Path(here, binary.relative_to(far))
        return binary

    def read_stop(self) -> Stop:
        stop = super().read_stop()
        binaries = [path for path in self._far.loaded if self._here(path).is_relative_to(self._pipe.root)]
        if stop.binary:
            binaries.append(stop.binary)
            stop.binary = self._here(stop.binary).resolve()
        checksums = self._far.checksums(binaries) if binaries else {}
        for binary in binaries:
            # A project's virtual environment has only a link to the far end's interpreter.
            is_interpreter = binary == self.launch.cwd / self.launch.program and self._here(binary).is_symlink()
            if not is_interpreter and checksums.get(binary) != file_digest(self._here(binary)):
                raise UsageError(
                    f"it stopped, but {binary} behind the pipe cannot be shown to be this machine's"
                    f" {self._here(binary)}, so it may be out of date",
                    hint="share the build's folder and map it in `sourceFileMap`, or run `devenv verify` there",
                )
        return stop
