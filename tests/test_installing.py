"""Living beside the PyPI project `autograd`, which has the same import name."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import autograd


@pytest.mark.parametrize("mixed", [False, True])
def test_a_folder_shared_with_the_other_autograd_gives_the_repair(mixed, tmp_path):
    folder = shutil.copytree(Path(autograd.__file__).parent, tmp_path / "autograd")
    if mixed:
        (folder / "differential_operators.py").touch()
    command = [sys.executable, "-c", "import autograd"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ("pip uninstall scalar-autograd autograd" in result.stderr) == mixed
