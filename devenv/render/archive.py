"""Members of zip archives whose bytes depend on nothing but their content."""

import stat
from zipfile import ZipInfo

_MODE = stat.S_IFREG | 0o644
# A zip file keeps the Unix mode in the upper half of a member's attributes.
_MODE_SHIFT = 16


def reproducible_member(name: str) -> ZipInfo:
    """A member with a fixed date and mode. It is not compressed, since zlib's output differs between builds."""
    member = ZipInfo(name)
    member.external_attr = _MODE << _MODE_SHIFT
    return member
