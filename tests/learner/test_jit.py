import subprocess
import sys

import pytest

PARTS = """
from sre.jit import inlined

CONSTANT = {value}

@inlined
def callee():
    return {value}
"""
MAIN = """
from parts import CONSTANT, callee
from sre.jit import kernel

@kernel
def caller():
    return {use}

print(caller())
"""


@pytest.mark.parametrize("use", ["CONSTANT", "callee()"])
def test_a_change_in_another_file_is_compiled_in(use, tmp_path):
    (main := tmp_path / "main.py").write_text(MAIN.format(use=use))
    for value in 1, 2:
        (tmp_path / "parts.py").write_text(PARTS.format(value=value))
        assert int(subprocess.check_output([sys.executable, "-B", main])) == value
