"""What `devenv status` tells. It changes nothing and runs none of the project's code."""

from pydantic import BaseModel

from devenv.build import freshness
from devenv.files import display_path
from devenv.progress import count
from devenv.render import stage as rendering
from devenv.runtimes import local as provision
from devenv.runtimes.choice import Session
from devenv.runtimes.container import runtime as hosting
from devenv.toolchain import venv
from devenv.verify import stage as proving


class Stage(BaseModel, frozen=True):
    current: bool
    detail: str


class Overview(BaseModel, frozen=True):
    version: int = 1
    workspace: str
    profile: str
    runtime: str
    stages: dict[str, Stage]


def _stage(problem: str | None, otherwise: str = "up to date") -> Stage:
    return Stage(current=not problem, detail=problem or otherwise)


def overview(session: Session) -> Overview:
    is_up = venv.recorded(session) is not None
    unrendered = rendering.listed(rendering.pending(session), session.root)
    build = freshness.why_due(session) if is_up else "there is no build yet"
    stages = {
        "lock": _stage(None, "not used")
        if session.runtime == "system"
        else _stage("; ".join(provision.changes(session.plan))),
        **_hosting(session),
        "environment": _stage(
            None if is_up else "not made yet", display_path(session.environment.folder, session.root)
        ),
        "build": _stage(build),
        "editor": _stage(unrendered and f"out of date: {unrendered}"),
        "proof": _proof(session, is_built=build is None),
    }
    return Overview(workspace=str(session.root), profile=session.plan.profile, runtime=session.runtime, stages=stages)


def _hosting(session: Session) -> dict[str, Stage]:
    if not session.is_hosting:
        return {}
    return {name: Stage(current=ready, detail=detail) for name, (ready, detail) in hosting.describe(session).items()}


def _proof(session: Session, *, is_built: bool) -> Stage:
    proof = proving.last_proof(session)
    if proof is None:
        return _stage("none yet")
    hits = f"{sum(check.verdict == 'hit' for check in proof.checks)} of {count(len(proof.checks), 'check')} hit"
    build, record = session.environment.record("build"), session.environment.record("proof")
    if not is_built or build.stat().st_mtime_ns > record.stat().st_mtime_ns:
        return _stage(f"{hits}, on an earlier build")
    return Stage(current=proof.ok, detail=hits)
