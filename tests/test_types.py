"""What an editor shows for users' code."""

import re
from pathlib import Path

import pytest

api = pytest.importorskip("mypy.api")
ROOT = Path(__file__).parent.parent
TYPES = {
    "x * 2": "Value",
    "2 ** x": "Value",
    "exp(x)": "Value",
    "exp(2.0)": "float",
    "maximum(0.0, x)": "Value",
    "dot([x], [2.0])": "Value",
    "x.grad": "float",
    "nn.MLP([1, 1])([0.5])": "list[Value]",
    "nn.Layer(1, 1)([0.5])": "list[Value]",
    "nn.Neuron(1)([0.5])": "Value",
    "Mine()([0.5])": "tuple[Value, Value]",
}
PRELUDE = """
import nn
from autograd import Value, dot, exp, maximum
x = Value(1.0)
class Mine(nn.Module):
    def forward(self, row: list[float]) -> tuple[Value, Value]:
        return x, x
"""


def test_a_type_checker_sees_values_and_floats(monkeypatch):
    monkeypatch.chdir(ROOT)
    program = PRELUDE + "".join(f"reveal_type({code})\n" for code in TYPES)
    report, _, status = api.run(["--config-file=", "--ignore-missing-imports", "-c", program])
    revealed = re.findall(r'Revealed type is "(.*)"', re.sub(r"(\w+\.)+(?=\w)", "", report))
    assert (revealed, status) == ([*TYPES.values()], 0), report
