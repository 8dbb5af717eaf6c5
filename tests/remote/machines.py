"""A machine for daemons, in namespaces of its own, with a real sshd; and a network that is slow or can be cut."""

import contextlib
import os
import queue
import shlex
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from devenv.config.workspace import cache_folder
from tests.support import unavailable, wait_until

# What is installed or changed there goes to a scratch folder.
_OVERLAYS = """
for name in usr etc var; do
  mkdir "$0/$name" "$0/$name.work"
  mount -t overlay overlay -o "lowerdir=/$name,upperdir=$0/$name,workdir=$0/$name.work" "/$name"
done
mount -t tmpfs tmpfs /run
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
echo ready
# As the first process, it must reap the orphans.
exec perl -e 'sleep 1 while (wait, 1)'
"""
_FOR_DOWNLOADS = ("SSL_CERT_FILE", "CONDA_CHANNEL_ALIAS", "NO_PROXY", "UV_EXCLUDE_NEWER", "PIP_INDEX_URL")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Machine:
    """It has this machine's files and network, and its own processes, system folders and host name."""

    folder: Path
    first_process: int

    @property
    def enter(self):
        return ("nsenter", f"--target={self.first_process}", "--mount", "--uts", "--ipc", "--pid")

    def sh(self, script, check=True):
        done = subprocess.run([*self.enter, "sh", "-ec", script], capture_output=True, text=True, check=False)
        assert not (check and done.returncode), f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def network(self, name):
        """Make a network namespace with only its loopback device, and return the words that enter it."""
        self.sh(f"ip netns add {name}; ip -n {name} link set lo up")
        return f"nsenter --net=/run/netns/{name}"

    def daemon(self, name, command):
        self.sh(f"setsid {command} </dev/null >{self.folder}/{name}.log 2>&1 &")

    def install(self, packages):
        self.sh("apt-get update -qq")
        self.sh(f"DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends {packages}")

    def commands(self):
        """The command line of each of its living processes."""
        found = []
        for each in psutil.Process(self.first_process).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found.append(" ".join(each.cmdline()))
        return list(filter(None, found))

    def leftovers(self):
        return [line for line in self.commands() if any(word in line for word in ("devenv", "python", "gdb", "srun"))]

    def start_sshd(self, name="box", **env):
        """Returns the port. Its home and its banners are its own, and its cache is the tests'."""
        folder, port = self.folder / name, free_port()
        (folder / "home").mkdir(parents=True)
        (folder / "home/.bashrc").write_text("echo 'Welcome to the cluster'\n")
        (folder / "banner").write_text("Authorised users only\n")
        if not (self.folder / "key").exists():
            self.install("openssh-server iproute2")
            self.sh(f"mkdir -p /run/sshd; ssh-keygen -q -t ed25519 -N '' -f {self.folder}/key")
        env = {
            **{variable: os.environ[variable] for variable in _FOR_DOWNLOADS if variable in os.environ},
            "HOME": folder / "home",
            "DEVENV_DEBUG_CACHE": cache_folder(),
            "UV_PYTHON_DOWNLOADS": "never",
            **env,
        }
        settings = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": self.folder / "key",
            "AuthorizedKeysFile": self.folder / "key.pub",
            "Banner": folder / "banner",
            "PidFile": "none",
            "SetEnv": " ".join(f'"{variable}={value}"' for variable, value in env.items()),
            **dict.fromkeys(("StrictModes", "UsePAM", "PasswordAuthentication", "KbdInteractiveAuthentication"), "no"),
        }
        (folder / "config").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
        self.daemon(name, f"/usr/sbin/sshd -D -e -f {folder}/config")
        wait_until(lambda: is_listening(port))
        return port

    def ssh_arguments(self, port):
        options = ("StrictHostKeyChecking=no", f"UserKnownHostsFile={self.folder}/known", "BatchMode=yes")
        return ["-F", "none", *(f"-o{each}" for each in options), "-i", f"{self.folder}/key", f"-p{port}", "127.0.0.1"]


@contextlib.contextmanager
def machine(folder):
    """Ending its first process ends every daemon, and its mounts go with them."""
    if os.getuid() != 0:
        unavailable("these tests need root on Debian, for namespaces and apt")
    command = shlex.split("unshare --mount --uts --ipc --pid --kill-child --mount-proc sh -ec")
    with subprocess.Popen([*command, _OVERLAYS, folder], stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline() == b"ready\n"
            (first,) = psutil.Process(holder.pid).children()
            yield Machine(folder, first.pid)
        finally:
            holder.kill()


class Network:
    """Carries connections to a port, adding `round_trip` seconds. Once `is_cut`, it drops all without a word."""

    def __init__(self, port, round_trip=0.0):
        self.is_cut = False
        self.connections = 0
        self._destination, self._delay = ("127.0.0.1", port), round_trip / 2
        self._server = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._server]
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                ends = self._server.accept()[0], socket.create_connection(self._destination)
                self.connections += 1
                self._sockets += ends
                for source, sink in (ends, ends[::-1]):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    under_way = queue.SimpleQueue()
                    threading.Thread(target=self._take, args=(source, under_way), daemon=True).start()
                    threading.Thread(target=self._deliver, args=(under_way, sink), daemon=True).start()

    def _take(self, source, under_way):
        with contextlib.suppress(OSError):
            while content := source.recv(1 << 16):
                under_way.put((time.monotonic() + self._delay, content))
        under_way.put((time.monotonic() + self._delay, b""))

    def _deliver(self, under_way, sink):
        with contextlib.suppress(OSError):
            while True:
                due, content = under_way.get()
                time.sleep(max(0, due - time.monotonic()))
                if self.is_cut:
                    continue
                if not content:
                    sink.shutdown(socket.SHUT_WR)
                    return
                sink.sendall(content)

    def close(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
