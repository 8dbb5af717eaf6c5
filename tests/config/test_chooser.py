"""The plan says which profile picked among its candidates."""

from devenv.config.plan import load_plan


def test_the_chooser_is_named_only_when_it_picked(tmp_path):
    (tmp_path / "kernel.cu").touch()
    picked = load_plan(tmp_path, "gpu-debug")
    assert (picked.profile, picked.chooser) == ("cuda-debug", "gpu-debug")
    assert load_plan(tmp_path, "cuda-debug").chooser == ""
