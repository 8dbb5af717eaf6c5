import io

from devenv.runtimes.container import labels
from tests.support import Workspace

PROFILES = ("native-debug", "clang-debug")


def test_down_and_clean_with_a_profile_spare_the_others_container_and_image(client, tmp_path):
    workspace = Workspace(tmp_path)
    workspace.write("devenv.toml", "")
    names = [labels.name(tmp_path, profile) for profile in PROFILES]

    def left():
        containers = [container["Names"][0].lstrip("/") for container in labels.containers(client, tmp_path)]
        images = [tag.rpartition("/")[2].partition(":")[0] for tag in labels.image_tags(client, tmp_path)]
        return sorted(containers), sorted(images)

    try:
        for name in names:
            dockerfile = io.BytesIO(f"FROM scratch\nLABEL {labels.IMAGE_INPUTS}={name}\n".encode())
            list(client.build(fileobj=dockerfile, tag=f"{name}:{name}", rm=True))
            client.create_container(f"{name}:{name}", ["true"], name=name, labels={labels.WORKSPACE: str(tmp_path)})
        workspace.devenv("clean", "--runtime", "local")
        workspace.devenv("down", "--profile", PROFILES[0])
        assert left() == (names[1:], sorted(names))
        workspace.devenv("clean", "--profile", PROFILES[0])
        assert left() == (names[1:], names[1:])
    finally:
        workspace.devenv("clean")
    assert left() == ([], [])
