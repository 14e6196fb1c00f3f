"""Load release 0.1.0 from the git history, so that it can be timed beside today's code."""

import importlib
import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

COMMIT = "ccd9854"
PACKAGES = "autograd", "nn"


def released():
    """That commit's `autograd` and `nn`. Only their eager parts, which import nothing later."""
    command = ["git", "archive", "--format=zip", COMMIT, *PACKAGES]
    archive = subprocess.check_output(command, cwd=Path(__file__).parent.parent)
    ours = _take_modules()
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        sys.path.insert(0, folder)
        packages = [*map(importlib.import_module, PACKAGES)]
        sys.path.remove(folder)
    _take_modules()
    sys.modules.update(ours)
    return packages


def _take_modules():
    names = [name for name in sys.modules if name.split(".")[0] in PACKAGES]
    return {name: sys.modules.pop(name) for name in names}
