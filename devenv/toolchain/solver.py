"""Solves conda packages with py-rattler."""

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from devenv.errors import ProvisionError, UsageError
from devenv.log import suppress
from devenv.progress import Progress
from devenv.toolchain import channels, libraries
from devenv.toolchain.conda_inputs import CondaInputs, name_in
from devenv.toolchain.lockfile import GLIBC, CondaLock, CondaPackage, CondaProject

MACHINES = {"linux-64": "x86_64", "linux-aarch64": "aarch64"}
_LINUX = "4.18"
_SOLVER_LINES_SHOWN = 25
_CONFLICTS_TRIED = 8
_PATCH_RELEASE = re.compile(r"(python=\d+\.\d+)\.\d+")


def solve(inputs: CondaInputs, platform: str, previous: CondaLock | None, progress: Progress) -> CondaLock:
    """Solve the packages, keeping the versions in `previous` where they still fit, and say what was added and why.

    The settings' own packages must be solved. Those that devenv adds are left out with a warning if they cannot be.
    """
    separate = inputs.separate_debuggers
    if not separate:
        return _solve_prefix(inputs, platform, previous, progress)
    rest = dataclasses.replace(inputs, specs=tuple(spec for spec in inputs.specs if spec not in separate))
    main = _solve_prefix(rest, platform, previous, progress)
    earlier = previous and previous.model_copy(update={"packages": previous.debuggers or ()})
    debuggers = _Solver(inputs, platform, earlier).solve(separate)
    return main.model_copy(update={"specs": inputs.specs, "debuggers": debuggers})


def _solve_prefix(inputs: CondaInputs, platform: str, previous: CondaLock | None, progress: Progress) -> CondaLock:
    solver = _Solver(inputs, platform, previous)
    for reason in inputs.reasons:
        progress.note(reason)
    if inputs.project is None:
        return CondaLock(channels=inputs.channels, specs=inputs.specs, packages=solver.solve(inputs.specs))

    try:
        offered = channels.builds(inputs.channels, platform, map(name_in, inputs.project.specs))
    except ProvisionError as error:
        hint = f"{error.hint}. {channels.IGNORE_FILES_HINT}"
        raise ProvisionError(error.message, excerpt=error.excerpt, hint=hint) from None
    stated = [spec for spec in inputs.project.specs if name_in(spec) in offered]
    if absent := [spec for spec in inputs.project.specs if spec not in stated]:
        progress.warn(f"left out {', '.join(absent)}, which the channels do not have for {platform}")
    stated = _without_conflicts(solver, stated, progress)
    added = _libraries(inputs, platform, previous)

    first_error = None
    for own, kept, kept_libraries in _attempts(inputs.specs, stated, list(added)):
        try:
            packages = solver.solve((*own, *kept, *kept_libraries))
        except UsageError as error:
            first_error, last_error = first_error or error, error
            continue
        if first_error:
            left_out = [spec for spec in (*inputs.specs, *stated, *added) if spec not in (*own, *kept, *kept_libraries)]
            progress.warn(f"left out {', '.join(left_out)}, since the solver says:\n{first_error.excerpt}")
        for reason in dict.fromkeys(added[name] for name in kept_libraries):
            names = ", ".join(name for name in kept_libraries if added[name] == reason)
            progress.note(f"added the libraries {names}, since {reason}; `toolchain.libraries` overrides that")
        project = CondaProject(inputs=inputs.project, packages=tuple(kept), libraries=tuple(kept_libraries))
        return CondaLock(channels=inputs.channels, specs=inputs.specs, packages=packages, project=project)
    raise last_error


def _without_conflicts(solver: "_Solver", stated: list[str], progress: Progress) -> list[str]:
    """The project's packages, without the few that the solver blames, so that one bad pin does not cost the rest."""
    kept = list(stated)
    for _ in range(min(len(stated), _CONFLICTS_TRIED)):
        try:
            solver.solve((*solver.inputs.specs, *kept))
        except UsageError as error:
            by_name = {name_in(spec): spec for spec in kept}
            blamed = next((by_name[word] for word in re.findall(r"[\w.-]+", error.excerpt) if word in by_name), None)
            if blamed:
                kept.remove(blamed)
                progress.warn(f"left out {blamed}, since the solver says:\n{error.excerpt}")
                continue
        break
    return kept


def _libraries(inputs: CondaInputs, platform: str, previous: CondaLock | None) -> dict[str, str]:
    """The libraries to add, each with the reason. Those of the last lock stay while their signs do."""
    assert inputs.project is not None
    signs = inputs.project.library_signs
    if previous and previous.project and previous.project.inputs.library_signs == signs:
        found = dict.fromkeys(previous.project.libraries, "the lock has them")
    else:
        found = libraries.infer(signs, inputs.channels, platform)
    named = set(map(name_in, (*inputs.specs, *inputs.project.specs)))
    return {name: reason for name, reason in found.items() if name not in named}


def _attempts(
    own: Sequence[str], stated: list[str], added: list[str]
) -> Iterator[tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]]:
    """The packages to try, from all of them down to the settings' own. A channel may lack a patch release of Python."""
    any_patch = tuple(found[1] if (found := _PATCH_RELEASE.fullmatch(spec)) else spec for spec in own)
    choices = [(tuple(stated), tuple(added)), (tuple(stated), ()), ((), tuple(added)), ((), ())]
    yield from dict.fromkeys((specs, *choice) for choice in choices for specs in (tuple(own), any_patch))


@dataclass(frozen=True)
class _Solver:
    inputs: CondaInputs
    platform: str
    previous: CondaLock | None

    def solve(self, specs: Sequence[str]) -> tuple[CondaPackage, ...]:
        if previous := self.previous:
            before = {*previous.specs, *(previous.project.packages if previous.project else ())}
            changed = {name_in(spec) for spec in set(specs) - before if spec != name_in(spec)}
            asked = set(map(name_in, specs))
            kept = [package for package in previous.packages if package.name not in changed]
            every_build = [f"{package.name} =={package.version} {package.build}" for package in kept]
            asked_versions = [f"{package.name} =={package.version}" for package in kept if package.name in asked]
            for pins in (every_build, asked_versions):
                with suppress(UsageError):
                    return self._solve(specs, pins)
        return self._solve(specs, [])

    @property
    def _glibc(self) -> str:
        return self.inputs.project.glibc if self.inputs.project else GLIBC

    def _virtual_packages(self) -> list[tuple[str, str, str]]:
        """The oldest system that the lock is for. A lock must hold on other machines, so this one is not looked at."""
        found = [("__glibc", self._glibc, "0"), ("__linux", _LINUX, "0"), ("__unix", "0", "0")]
        found.append(("__archspec", "1", MACHINES[self.platform]))
        if cuda := (self.inputs.project and self.inputs.project.cuda) or os.environ.get("CONDA_OVERRIDE_CUDA"):
            found.append(("__cuda", cuda, "0"))
        return found

    def _solve(self, specs: Sequence[str], pins: list[str]) -> tuple[CondaPackage, ...]:
        import asyncio

        import rattler
        from rattler import exceptions

        sources = {name: channels.channel(name) for name in self.inputs.channels}
        addresses = {name: source.base_url.rstrip("/") for name, source in sources.items()}
        located = []
        for spec in specs:
            channel, separator, bare = spec.rpartition("::")
            located.append(f"{addresses.get(channel, channel)}{separator}{bare}")
        try:
            virtual = [
                rattler.GenericVirtualPackage(
                    rattler.PackageName(name), rattler.Version(version), rattler.BuildString(build)
                )
                for name, version, build in self._virtual_packages()
            ]
            with channels.gateway() as gateway:
                solving = rattler.solve(
                    list(sources.values()),
                    located,
                    gateway=gateway,
                    platforms=[rattler.Subdir(self.platform), rattler.Subdir("noarch")],
                    virtual_packages=virtual,
                    constraints=[f"sysroot_{self.platform} <={self._glibc}", *pins],
                )
                records = asyncio.run(solving)
        except (exceptions.SolverError, exceptions.InvalidMatchSpecError, exceptions.InvalidVersionError) as error:
            raise _unsolvable(str(error)) from None
        except Exception as error:  # rattler's errors share no base class
            raise channels.unreachable(error) from None
        packages = (
            CondaPackage(
                name=record.name.normalized,
                version=str(record.version),
                build=str(record.build),
                channel=_channel_of(record.url, addresses),
                subdir=str(record.subdir),
                file=record.file_name,
                sha256=(record.sha256 or b"").hex(),
                size=record.size or 0,
            )
            for record in records
        )
        return tuple(sorted(packages, key=lambda package: package.name))


def _channel_of(url: str, addresses: dict[str, str]) -> str:
    """The name of the channel that a package's address is in. Only one of the two may have the credentials."""
    folder = re.sub(r"://[^/]*@", "://", url).rsplit("/", 2)[0]
    matching = (name for name, address in addresses.items() if re.sub(r"://[^/]*@", "://", address) == folder)
    return next(matching, next(iter(addresses)))


def _unsolvable(explanation: str) -> UsageError:
    hint = "check the names and versions in `toolchain.conda` and `toolchain.python`"
    if "__cuda" in explanation:
        hint = 'say which CUDA version the driver supports, as in `toolchain.cuda = "12.4"`'
    elif "__glibc" in explanation:
        hint = f'{hint}, or lock for a newer system, as in `toolchain.glibc = "2.34"`'
    excerpt = "\n".join(explanation.splitlines()[:_SOLVER_LINES_SHOWN])
    return UsageError("the conda packages cannot be installed together", excerpt=excerpt, hint=hint)
