"""Plants files and links as a user would, and says later which of them have changed."""

import os


def _state(path):
    if not os.path.lexists(path):
        return None
    status = path.lstat()
    return path.readlink() if path.is_symlink() else path.read_bytes(), status.st_mode, status.st_mtime_ns


class Planted:
    def __init__(self):
        self.states = {}

    def files(self, folder, *names, text="# mine\n"):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            self.states[folder / name] = _state(folder / name)

    def link(self, link, target):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
        self.states[link] = _state(link)

    def changed(self):
        return [path for path, state in self.states.items() if _state(path) != state]

    def others_in(self, folder):
        """What a folder holds besides the planted things and their folders."""
        expected = {each for path in self.states for each in (path, *path.parents)}
        return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path not in expected)


def as_first_release_left_it(folder):
    """Takes away the records that the first release did not write."""
    for name in (".devenv-made", ".devenv-adopted", "aside.json", "records/current.json"):
        for path in list(folder.rglob(name)):
            path.unlink()
