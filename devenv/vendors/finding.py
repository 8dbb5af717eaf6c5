"""One fact about the machine, as `devenv doctor` lists it."""

from typing import Literal

from pydantic import BaseModel, Field

# The values are those of `doctor --json`. A `fault` keeps breakpoints from hitting, and a `warning` affects only some
# ways of working.
Severity = Literal["ok", "warning", "fault"]


class Finding(BaseModel, frozen=True, defer_build=True):
    """The result of one check of the machine."""

    name: str
    state: Severity
    detail: str
    fix: str = ""
    # The program that was checked is not installed. No part of the report.
    is_not_installed: bool = Field(default=False, exclude=True)
