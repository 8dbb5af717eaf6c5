"""`devenv status`: says which stages are up to date. It changes nothing and runs none of the project's code."""

from pydantic import BaseModel

from devenv.build import freshness
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import display_path
from devenv.progress import count
from devenv.render import stage as render_stage
from devenv.runtimes.protocol import StageStatus
from devenv.runtimes.table import runtime_of
from devenv.toolchain import venv_records
from devenv.verify import stage as verify_stage


class StatusReport(BaseModel, frozen=True, defer_build=True):
    """The result of `status`, whose fields are the keys of `--json`."""

    version: int = 1
    workspace: str
    profile: str
    runtime: str
    stages: dict[str, StageStatus]


def status(plan: Plan, environment: Environment) -> StatusReport:
    stages = runtime_of(environment).describe(plan, environment)
    if venv_records.recorded(environment):
        stages["environment"] = StageStatus(current=True, detail=display_path(environment.folder, plan.root))
        stages["build"] = StageStatus.of(freshness.reason_to_build(plan, environment))
    else:
        stages["environment"] = StageStatus.of("not made yet")
        stages["build"] = StageStatus.of("there is no build yet")
    stages["editor"] = _editor(plan, environment)
    stages["proof"] = _proof(environment, is_built=stages["build"].current)
    return StatusReport(workspace=str(plan.root), profile=plan.profile, runtime=environment.kind.runtime, stages=stages)


def _editor(plan: Plan, environment: Environment) -> StageStatus:
    if changes := render_stage.pending(plan, environment.kind):
        return StageStatus.of(f"out of date: {render_stage.summary(changes, plan.root)}")
    return StageStatus.of(None)


def _proof(environment: Environment, *, is_built: bool) -> StageStatus:
    proof = verify_stage.last_proof(environment)
    if proof is None:
        return StageStatus.of("none yet")
    hits = f"{sum(check.verdict == 'hit' for check in proof.checks)} of {count(len(proof.checks), 'check')} hit"
    if not is_built or environment.record("build").stat().st_mtime_ns > environment.record("proof").stat().st_mtime_ns:
        return StageStatus.of(f"{hits}, on an earlier build")
    return StageStatus(current=proof.ok, detail=hits)
