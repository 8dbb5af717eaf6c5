"""Rewrites nvcc's command line so that it reads like any other compiler's."""

from collections.abc import Sequence

from devenv.build.wrapper import flags

NAME = "nvcc"
_SHORT_FORMS = {
    "--compile": "-c",
    "--device-c": "-dc",
    "--output-file": "-o",
    "--generate-dependencies-with-compile": "-MD",
    "--generate-nonsystem-dependencies-with-compile": "-MMD",
    "--dependency-output": "-MF",
    "--compiler-options": "-Xcompiler",
    "--ptxas-options": "-Xptxas",
    "--optimize": "-O",
    "--dopt": "-dopt",
}
# What conflicts with -G, and -G itself, which the profile's flags add again.
_DROPPED = ("-lineinfo", "--generate-line-info", "-dlto", "--dlink-time-opt", "-G", "--device-debug")
# These three kinds of flag have a value, which is joined by `=` or is the next argument.
_NAME_AN_OUTPUT = ("-o", "-MF")
_PASS_OPTIONS_ON = ("-Xcompiler", "-Xptxas")
_OPTIMISE = ("-O", "-dopt")


def normalised(args: Sequence[str]) -> list[str]:
    """The arguments in their short forms, without what conflicts with -G, even among options for other tools."""
    kept: list[str] = []
    remaining = iter(args)
    for arg in remaining:
        name, equals, value = arg.partition("=")
        name = _SHORT_FORMS.get(name, name)
        if not equals and name in (*_NAME_AN_OUTPUT, *_PASS_OPTIONS_ON, *_OPTIMISE):
            value = next(remaining, "")
        if name in _DROPPED or name in _OPTIMISE:
            continue
        if name in _NAME_AN_OUTPUT:
            kept += [name, value]
        elif name in _PASS_OPTIONS_ON:
            if options := [option for option in value.split(",") if _is_harmless(option)]:
                kept.append(f"{name}={','.join(options)}")
        elif name == "-dc":
            kept += ["-c", "-rdc=true"]
        else:
            kept.append(name + equals + value)
    return kept


def _is_harmless(option: str) -> bool:
    """Whether an option for the host compiler or ptxas leaves the code debuggable."""
    return bool(flags.for_debugging([option.strip("'\"")], ()))
