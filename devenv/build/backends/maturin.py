"""The maturin back end, which has cargo build a Rust crate."""

from devenv.build.backends.generic import Backend, ConfigSettings
from devenv.build.job import Job


class Maturin(Backend):
    """Builds with cargo's profile for development. The compiler wrapper overrides what the project sets in that."""

    tools = ("cargo",)

    def config_settings(self, job: Job) -> ConfigSettings:
        return {"build-args": "--profile dev"}

    def env(self, job: Job, hook: str) -> dict[str, str]:
        # Without cargo on PATH, it would download a toolchain that is not locked.
        return {"MATURIN_NO_INSTALL_RUST": "1"}
