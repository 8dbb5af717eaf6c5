import pytest

from tests.ownership.planting import as_first_release_left_it

CALL = "import ctypes; print(ctypes.CDLL('./libtwice.so').twice(21))"


def environments(workspace):
    return sorted(path.name for path in workspace.root.glob(".devenv-state/envs/*"))


@pytest.mark.parametrize("first_release", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_cleaning_one_profile_leaves_the_other_working(small, first_release):
    small.write("libtwice.so", "a release build")
    small.write("other.yaml", "extends: native-debug\nbuild: {env: {EXTRA: 'yes'}}\n")
    small.write("build.sh", 'cc -shared -fPIC twice.c -o libtwice.so\n[ -z "$EXTRA" ] || cc -c twice.c -o extra.o\n')
    small.write("devenv.toml", "build.command = 'sh build.sh'")
    small.devenv("up", "--no-verify")
    small.devenv("up", "--no-verify", "--profile", "other.yaml")
    assert (small.root / "extra.o").exists()
    if first_release:
        as_first_release_left_it(small.root)
    (small.root / "other.yaml").unlink()

    small.devenv("clean", "--profile", "other.yaml")
    assert environments(small) == ["native-debug-system"]
    assert not (small.root / "extra.o").exists()
    assert "native-debug-system" in str((small.root / ".devenv-state/bin").resolve(strict=True))
    small.env["DEVENV_DEBUG_RUNTIME"] = None
    assert small.python(CALL) == "42"

    small.env["DEVENV_DEBUG_PROFILE"] = "native-debug"
    small.devenv("clean")
    assert not (small.root / ".devenv-state").exists()
    assert small.read("libtwice.so") == "a release build"


def test_what_is_not_selected_stays_and_broken_settings_are_no_obstacle(small):
    small.devenv("build")
    small.write("devenv.toml", "[broken")
    assert "did you mean `native-debug`" in small.devenv("clean", "--profile", "native-debgu", status=2).stderr
    assert "no runtime" in small.devenv("clean", "--runtime", "sistem", status=2).stderr
    assert "no profile" in small.devenv("down", "--profile", "absent", status=2).stderr
    for flags in (("--profile", "clang-debug"), ("--runtime", "auto")):
        assert "nothing to remove" in small.devenv("clean", *flags).stderr
    assert environments(small) == ["native-debug-system"]
    assert (small.root / "libtwice.so").exists()
    small.devenv("clean", "--runtime", "system")
    assert not (small.root / ".devenv-state").exists()


def test_a_profile_that_picks_another_cleans_the_one_that_it_picks(small):
    small.devenv("build")
    small.write("kernel.cu", "__global__ void kernel() {}\n")
    small.write(".devenv-state/envs/cuda-debug-local/.devenv-made", "")
    small.devenv("clean", "--profile", "gpu-debug")
    assert environments(small) == ["native-debug-system"]
