"""Real Apptainer behind sshd, on a host whose Python is too old; and a real Kubernetes pod."""

import hashlib
import io
import json
import os
import platform
import shlex
import subprocess
import tarfile
from pathlib import Path

import pytest

from devenv.config.workspace import cache_folder
from tests.remote import machines
from tests.remote.conftest import laptop
from tests.support import Workspace, conda_tools, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def machine(tmp_path_factory):
    """Each test has its own, since other tests would take its daemons for processes that devenv had left behind."""
    with machines.machine(tmp_path_factory.mktemp("machine")) as made:
        yield made


@pytest.fixture
def port(machine):
    return machine.start_sshd()


def python_download(prefix, folder):
    """A list of downloads for uv, with conda's Python in place of the one that uv would get from GitHub."""
    archive = folder / "python.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=1) as packed:
        for name in ("bin/python3.12", "lib/python3.12"):
            packed.add(prefix / name, f"python/{name}")
        for library in prefix.glob("lib/lib[cefzsulbrnt]*.so*"):
            packed.add(library, f"python/lib/{library.name}")
    code = "import sys; print(sys.version_info.micro)"
    patch = int(subprocess.check_output([prefix / "bin/python", "-c", code]))
    download = {"name": "cpython", "arch": {"family": platform.machine(), "variant": None}, "os": "linux"}
    download |= {"libc": "gnu", "major": 3, "minor": 12, "patch": patch, "prerelease": "", "variant": None}
    download |= {"url": archive.as_uri(), "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
    return Workspace(folder).write("downloads.json", json.dumps({"python": download}))


def test_apptainer_on_a_host_with_an_old_python(machine, toolchain, tmp_path):
    apptainer = conda_tools("apptainer", folder=tmp_path) / "bin/apptainer"
    old_python = conda_tools("python=3.9", folder=tmp_path) / "bin/python3"
    programs = tmp_path / "bin"
    programs.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith("python"):
            (programs / program.name).symlink_to(program)
    (programs / "python3").symlink_to(old_python)
    downloads = {
        "UV_PYTHON_DOWNLOADS": "automatic",
        "UV_PYTHON_DOWNLOADS_JSON_URL": python_download(toolchain, tmp_path),
    }
    port = machine.start_sshd("old", PATH=programs, **downloads)

    # The image has a shell and the C library, and no Python.
    image = tmp_path / "image"
    packages = "libc6 libgcc-s1 libcrypt1 dash coreutils libselinux1 libpcre2-8-0 libacl1 libattr1"
    machine.sh(f"cd {tmp_path}; apt-get download {packages}; for deb in *.deb; do dpkg-deb -x $deb {image}; done")
    machine.sh(f"cd {image}; mkdir -p proc sys dev tmp root var/tmp; touch etc/passwd etc/group; ln -sf dash bin/sh")
    shared = ",".join(map(str, (tmp_path, machine.folder / "old/home", cache_folder())))
    # As the machine's own root, Apptainer wants a capability that a container lacks.
    launcher = ["unshare", "--map-root-user", str(apptainer), "exec", "--hostname=inside", "--bind", shared, str(image)]

    workspace = laptop(tmp_path)
    workspace.there = tmp_path / "copy"
    workspace.set_remotes(
        box={"ssh": machine.ssh_arguments(port), "folder": str(workspace.there), "launcher": launcher}
    )
    workspace.devenv("up", "--remote", "box")
    assert workspace.proves_a_breakpoint_and_a_step_in("box") == "inside"
    workspace.devenv("run", "--remote", "box", "test", "-e", "/usr/bin/perl", status=1)


ADDRESS = "10.8.0.1"
ENGINE = """\
version = 2
root = "{0}/root"
state = "{0}/state"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "{0}/socket"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "test.local/shell:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ conf_dir = "{0}/cni", bin_dir = "/usr/lib/cni" }}
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "address": "127.0.0.1",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "enforceNodeAllocatable": [],
    "evictionHard": {"memory.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    "oomScoreAdj": 0,
    "protectKernelDefaults": True,
    **dict.fromkeys(("cgroupsPerQOS", "failSwapOn", "makeIPTablesUtilChains"), False),
}
# kubelet must find these, and is not let change the machine's.
KERNEL_SETTINGS = {"vm/overcommit_memory": 1, "kernel/panic": 10, "kernel/panic_on_oops": 1}


def write_image(path):
    """An image of links into /usr, which the pod mounts, with a static `sleep` for the pod's sandbox."""

    def archive(files, links=()):
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w") as packed:
            for name, body in files.items():
                member = tarfile.TarInfo(name)
                member.size, member.mode = len(body), 0o755
                packed.addfile(member, io.BytesIO(body))
            for name in links:
                member = tarfile.TarInfo(name)
                member.type, member.linkname = tarfile.SYMTYPE, f"usr/{name}"
                packed.addfile(member)
        return content.getvalue()

    layer = archive({"busybox": (path.parent / "busybox").read_bytes()}, ("bin", "lib", "lib64", "sbin"))
    config = {"architecture": "amd64", "os": "linux", "config": {"Cmd": ["/busybox", "sleep", "9999"]}}
    config["rootfs"] = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    manifest = [{"Config": "config.json", "RepoTags": ["test.local/shell:1"], "Layers": ["layer.tar"]}]
    texts = {"config.json": config, "manifest.json": manifest}
    path.write_bytes(archive({"layer.tar": layer} | {name: json.dumps(each).encode() for name, each in texts.items()}))


@pytest.fixture
def kubectl(machine, port, tmp_path_factory):
    """A cluster of one node in a network of its own. Gives the words that run `kubectl`, and its environment."""
    folder = tmp_path_factory.mktemp("k8s")
    files, tools = (
        Workspace(folder),
        conda_tools("kubernetes-server", "kubernetes-client", "etcd", folder=folder) / "bin",
    )
    machine.install("containerd runc busybox-static containernetworking-plugins")
    enter = machine.network("k8s")
    machine.sh(f"ip -n k8s link add br0 up type bridge; ip -n k8s address add {ADDRESS}/24 dev br0")
    machine.sh(f"cp /bin/busybox {folder}; openssl genrsa -out {folder}/accounts.key")
    write_image(folder / "image.tar")
    files.write("engine.toml", ENGINE.format(folder))
    files.write(
        "cni/only.conflist", json.dumps({"cniVersion": "0.3.1", "name": "only", "plugins": [{"type": "loopback"}]})
    )
    files.write("kubelet.json", json.dumps({**KUBELET, "containerRuntimeEndpoint": f"unix://{folder}/socket"}))
    files.write("tokens", "secret,admin,1,system:masters\n")
    config = {
        "clusters": [
            {"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}}
        ],
        "users": [{"name": "admin", "user": {"token": "secret"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
    }
    kubeconfig = files.write("kubeconfig", json.dumps({**config, "current-context": "test"}))
    machine.daemon("etcd", f"{enter} {tools}/etcd --data-dir {folder}/etcd")
    machine.daemon("containerd", f"{enter} containerd --config {folder}/engine.toml")
    keys = " ".join(f"--service-account-{kind} {folder}/accounts.key" for kind in ("key-file", "signing-key-file"))
    machine.daemon(
        "apiserver",
        f"{enter} {tools}/kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 {keys}"
        f" --advertise-address {ADDRESS} --cert-dir {folder}/certificates --token-auth-file {folder}/tokens"
        " --service-account-issuer test --service-cluster-ip-range 10.7.0.0/24"
        " --disable-admission-plugins ServiceAccount,TaintNodesByCondition",
    )
    wait_until((folder / "socket").exists)
    machine.sh(f"ctr --address {folder}/socket --namespace k8s.io images import {folder}/image.tar")
    start = ["mount --bind -o ro /proc/sys /proc/sys"]
    for name, value in KERNEL_SETTINGS.items():
        start.append(f"mount --bind {files.write(name, str(value))} /proc/sys/{name}")
    start.append(
        f"exec {tools}/kubelet --config {folder}/kubelet.json --kubeconfig {kubeconfig} --root-dir /var/lib/kubelet"
        f" --hostname-override localhost --node-ip {ADDRESS}"
    )
    machine.daemon("kubelet", f"{enter} unshare --mount sh -ec {shlex.quote('; '.join(start))}")
    command = f"{enter} {tools}/kubectl --kubeconfig {kubeconfig} --cache-dir {folder}/cache"
    had_cgroups = set(Path("/sys/fs/cgroup").glob("*/k8s.io"))
    try:
        wait_until(lambda: " Ready " in machine.sh(f"{command} get nodes", check=False))
        yield command
    finally:
        ctr = f"ctr --address {folder}/socket --namespace k8s.io tasks"
        machine.sh(f"{command} delete pods --all --grace-period=1 --timeout=30s", check=False)
        machine.sh(f"for task in $({ctr} list -q); do {ctr} delete --force $task; done", check=False)
        for cgroup in set(Path("/sys/fs/cgroup").glob("*/k8s.io")) - had_cgroups:
            subprocess.run(["find", cgroup, "-depth", "-type", "d", "-delete"], check=False)


def test_a_kubernetes_pod(machine, port, kubectl, tmp_path):
    workspace = laptop(tmp_path)
    workspace.there, home = tmp_path / "volume/copy", machine.folder / "box/home"
    # The pod has no network, so devenv and the packages come to its volumes through the host.
    box = {"ssh": machine.ssh_arguments(port), "folder": str(workspace.there)}
    pod = {"kubernetes": {"pod": "dev-0", "namespace": "default", "container": "main"}, "folder": str(workspace.there)}
    workspace.set_remotes(box=box, pod=pod)
    workspace.devenv("up", "--remote", "box", "--no-verify")

    folders = dict(enumerate(map(str, ("/usr", workspace.there.parent, home, cache_folder()))))
    container = {
        "name": "main",
        "image": "test.local/shell:1",
        "imagePullPolicy": "Never",
        "env": [{"name": "HOME", "value": str(home)}, {"name": "DEVENV_DEBUG_CACHE", "value": str(cache_folder())}],
        "securityContext": {"capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumeMounts": [{"name": f"v{number}", "mountPath": path} for number, path in folders.items()],
    }
    volumes = [{"name": f"v{number}", "hostPath": {"path": path}} for number, path in folders.items()]
    container["volumeMounts"].append({"name": "tmp", "mountPath": "/tmp"})
    spec = {"nodeName": "localhost", "hostNetwork": True, "containers": [container]}
    spec["volumes"] = [
        *volumes,
        {"name": "tmp", "hostPath": {"path": str(tmp_path / "tmp"), "type": "DirectoryOrCreate"}},
    ]
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "dev-0"}, "spec": spec}
    machine.sh(f"{kubectl} create -f {Workspace(tmp_path).write('pod.json', json.dumps(manifest))}")
    machine.sh(f"{kubectl} wait --for=condition=Ready --timeout=90s pod/dev-0")

    script = f'#!/bin/sh\nexec {shlex.join(machine.enter)} {kubectl} "$@"\n'
    Workspace(tmp_path).write("bin/kubectl", script).chmod(0o755)
    workspace.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    workspace.edit("src/scale.cpp", '"scaled"', '"edited"')
    workspace.devenv("up", "--remote", "pod", "--locked")
    workspace.proves_a_breakpoint_and_a_step_in("pod")
    assert workspace.devenv("run", "--remote", "pod", "ls", "/busybox").stdout == "/busybox\n"
