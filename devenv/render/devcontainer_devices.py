"""The keys of `devcontainer.json` that give a container the host's devices and driver files.

A committed file cannot know a teammate's hardware, and an engine refuses a device, a group or a path that is not there.
So there are two sets: one that starts on any machine, and one for a machine that has the hardware.
"""

from devenv.config.model import Container

_ANY_GROUP = "${localEnv:DEVENV_DEBUG_RENDER_GROUP:video}"


def _chosen_device(default: str) -> str:
    return f"${{localEnv:DEVENV_DEBUG_DEVICE:{default}}}"


def _groups(container: Container) -> list[str]:
    return [_ANY_GROUP if group == "render" else group for group in container.groups]


def _arguments(devices: list[str], groups: list[str]) -> list[str]:
    return [
        *(f"--device={device}" for device in dict.fromkeys(devices)),
        *(f"--group-add={group}" for group in dict.fromkeys(groups)),
    ]


def arguments_for_any_machine(container: Container) -> list[str]:
    """The engine's arguments, with one environment variable in place of all the devices that may be absent."""
    optional = _chosen_device("/dev/null")
    devices = [optional if "*" in device else device for device in container.devices]
    if container.gpus:
        # `hostRequirements` finds GPUs only through Docker's `nvidia` runtime. This takes their CDI name.
        devices.append(optional)
    return _arguments(devices, _groups(container))


def needs_own_configuration(container: Container) -> bool:
    """Whether the settings name nodes or paths that only some machines have."""
    return bool(container.device_nodes or container.mounts)


def arguments_for_hardware(container: Container) -> list[str]:
    """The engine's arguments with every node of the device. The environment variable replaces the first."""
    if not container.device_nodes:
        return arguments_for_any_machine(container)
    first, *rest = container.device_nodes
    always = [device for device in container.devices if "*" not in device]
    return _arguments([_chosen_device(first), *rest, *always], [*_groups(container), _ANY_GROUP])


def mounts_for_hardware(container: Container) -> list[str]:
    return [f"type=bind,source={path},target={path},readonly" for path in dict.fromkeys(container.mounts)]
