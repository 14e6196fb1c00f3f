"""Write a file so that, whatever fails, the one that was there stays whole."""

import os
import shutil
from pathlib import Path

WRITABLE = 0o222  # by the owner, the group or others


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a draft beside `path`, and then rename it."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: there is no folder {Path(path).parent}")
    if target.exists():
        # Renaming asks only the folder's leave, and would also replace a pipe or a device.
        if not (target.stat().st_mode & WRITABLE and os.access(target, os.W_OK)):
            raise PermissionError(f"cannot save {path}: it is read-only. Choose another name")
        if not target.is_file():
            target.write_bytes(content)
            return
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
