"""`devenv run --remote`, without the command line's libraries, which take longer to import than ssh takes to log in."""

import os
import signal
import sys
from typing import NoReturn

from devenv.commands import remote
from devenv.fastpath.replay import ReplayableCall


def run(name: str, call: ReplayableCall) -> NoReturn:
    flags = [word for flag, value in call.flags.items() if flag != "--remote" for word in (flag, value)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        os.chdir(call.cwd)
        status = remote.run(name, remote.job_of(["run", *flags, "--", *call.program])).status
    except (Exception, KeyboardInterrupt) as error:
        from devenv.cli.invocation import Invocation

        status = Invocation(call.args, json=False).fail(error)
    sys.stderr.flush()
    os._exit(status)
