"""Reads the time of a file's last change, which Windows keeps and Python does not expose."""

import ctypes
import sys

_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _FOLDERS_AND_LINKS_TOO = 0x80, 7, 3, 0x02200000
_TICKS_BEFORE_1970 = 116444736 * 10**9

if sys.platform == "win32":
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t

    def changed_at_ns(path: str) -> int | None:
        """Return the time of the last change, or None on a file system without one, such as FAT."""
        opened = _kernel.CreateFileW(
            path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_AND_LINKS_TOO, None
        )
        if opened == -1:
            code = ctypes.get_last_error()
            raise OSError(None, ctypes.FormatError(code), path, code)
        handle, info = ctypes.c_void_p(opened), (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO
        _kernel.GetFileInformationByHandleEx(handle, 0, info, ctypes.sizeof(info))
        _kernel.CloseHandle(handle)
        return (info[3] - _TICKS_BEFORE_1970) * 100 if info[3] else None
