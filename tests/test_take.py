"""`take` is indexing, also where the index is an input of compiled code."""

import numpy as np
import pytest

import nn
from autograd import TraceError, Value, dot, grad, jit, take

TABLES = [[5.0, 6, 7], [[1, 2], [3, 4], [5, 6]], np.arange(12.0).reshape(3, 2, 2), range(3)]


@pytest.mark.parametrize("table", TABLES)
def test_take_is_indexing_with_and_without_jit(table):
    compiled = jit(lambda i: take(table, i))
    for i in range(-3, 3):
        assert np.array_equal(take(table, float(i)), table[i])
        assert np.array_equal(compiled(i), table[i])


@pytest.mark.parametrize("wrap", [lambda f: f, jit], ids=["eager", "compiled"])
def test_an_index_that_is_fractional_or_out_of_range_raises_and_changes_nothing(wrap):
    table = [[Value(1.0) for _ in range(16)] for _ in range(40)]
    learn = wrap(lambda i, j: dot(take(table, i), take(table, j)).backward())
    for index in (40, -41, 0.5, 2**31, -(2**40), 1e300, np.inf, np.nan):
        with pytest.raises(IndexError, match="whole index into 40 entries"):
            learn(1, index)
    assert not any(p.grad for row in table for p in row)


def test_the_table_comes_first():
    with pytest.raises(TypeError, match="sequence and then an index"):
        take(0, [1, 2])


def test_only_the_entry_that_was_taken_gets_a_gradient():
    slopes = grad(lambda table, i: take(table, i) ** 2)
    assert slopes([1.0, 2.0, 3.0], 1) == jit(slopes)([1.0, 2.0, 3.0], 1) == [0, 4, 0]


def test_rows_of_different_lengths_cannot_be_compiled():
    with pytest.raises(TraceError, match="one shape"):
        jit(lambda i: take([[1], [2, 3]], i))(0)


class Embedding(nn.Module):
    def __init__(self):
        self.table = [[Value(0.1 * i - 0.2 * j) for j in range(2)] for i in range(3)]
        self.head = [[Value(0.3 * i + 0.1 * j) for j in range(2)] for i in range(3)]

    def forward(self, x):
        return [dot(row, take(self.table, x[0])) for row in self.head]


def test_an_embedding_trains_alike_on_both_paths_of_fit():
    weights = []
    for compiled in (False, True):
        model = Embedding()
        optimizer = nn.SGD(model.parameters(), 0.1)
        options = dict(loss=nn.cross_entropy, epochs=3, seed=0, jit=compiled)
        nn.fit(model, [[0], [1], [2]], [1, 2, 0], optimizer, **options)
        weights.append([p.data for p in model.parameters()])
    assert weights[1] == pytest.approx(weights[0], rel=1e-10)
