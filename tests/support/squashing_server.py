"""Mounts SOURCE at TARGET, and opens no file for root: SOURCE TARGET [allow_other]."""

import errno
import os
import sys

from fusepy import FUSE, FuseOSError, Operations, fuse_get_context


class Squashing(Operations):
    def getattr(self, path, fh=None):
        status = os.stat(SOURCE + path)
        return {key: getattr(status, key) for key in ("st_mode", "st_size", "st_uid", "st_nlink")}

    def open(self, path, flags):
        if fuse_get_context()[0] == 0:
            raise FuseOSError(errno.EACCES)
        return os.open(SOURCE + path, os.O_RDONLY)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)


SOURCE, TARGET, *OPTIONS = sys.argv[1:]
FUSE(Squashing(), TARGET, foreground=True, kernel_cache=True, **dict.fromkeys(OPTIONS, True))
