"""The loops of each block op match NumPy, stay inside their buffers, and are freed."""

import ctypes
import gc
import itertools
import mmap
import os
import sys
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn
from autograd.compiler import executable
from autograd.compiler.blocks import Lookup, Move, Product
from autograd.compiler.executable import Executable, address
from autograd.compiler.graph import Node
from autograd.compiler.llvm import machine
from autograd.compiler.routes import Route, Stride
from autograd.compiler.schedule import Place

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses mprotect and fork")


def before_a_wall(array):
    """A copy that ends where memory does, so that an access past it is a crash."""
    length = array.nbytes + -array.nbytes % mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, length + mmap.PAGESIZE), np.uint8)
    wall = ctypes.c_void_p(pages.ctypes.data + length)
    assert ctypes.CDLL(None).mprotect(wall, mmap.PAGESIZE, 0) == 0
    walled = pages[length - array.nbytes : length].view(array.dtype).reshape(array.shape)
    walled[:] = array
    return walled


def run(assignments, numbers):
    """The leaves' numbers after the assignments. Each leaf has a buffer of its own."""
    places = {leaf: Place(f"leaf{i}", 0) for i, leaf in enumerate(numbers)}
    code = Executable(assignments, places, {place.buffer: 0 for place in places.values()})
    buffers = [before_a_wall(np.array(x, float).ravel()) for x in numbers.values()]
    code.run(address(before_a_wall(np.zeros(code.size))), code.constants, *map(address, buffers))
    return dict(zip(numbers, buffers))


def assert_results(cases):
    """Each case is an op, its operands and the result that it should have."""
    assignments, numbers = [], {}
    for op, operands, expected in cases:
        leaves, result = [Node(size=np.size(x)) for x in operands], Node(size=op.size)
        numbers |= dict(zip(leaves, operands)) | {result: np.full(np.size(expected), np.nan)}
        assignments.append((result, op.of(*leaves)))
    after = run(assignments, numbers)
    for (result, _), (op, _, expected) in zip(assignments, cases):
        assert_allclose(after[result], np.ravel(expected), atol=1e-12, err_msg=op.name)


def test_products_of_any_shape_and_layout_match_numpy(any_processor):
    random, cases = np.random.default_rng(0), []
    for flip_a, flip_b, count, _ in itertools.product([False, True], [False, True], [1, 3], "ab"):
        height, width, depth = random.choice([1, 2, 3, 7, 9, 35], 3).tolist()
        a, b = random.random((count, height, depth)), random.random((count, depth, width))
        stored = [a.swapaxes(1, 2) if flip_a else a, b.swapaxes(1, 2) if flip_b else b]
        bias = [random.random(width)] if count == 1 else []
        op = Product(count, height, width, depth, flip_a, flip_b)
        cases.append((op, [*stored, *bias], a @ b + sum(bias)))
    assert_results(cases)


def random_route(random):
    """Nested loops with random steps around a short random table, as real routes are."""
    cells = random.integers(9, size=(random.choice([1, 1, 3, 12]), 2))
    for _ in range(random.integers(4)):
        steps = np.arange(random.choice([2, 3, 11]))[:, None] * random.choice([0, 1, 1, 5], 2)
        cells = (cells[:, None] + steps).reshape(-1, 2)
    cells -= cells.min(0)
    steps = (cells.max(0) + 1) * random.choice([0, 1, 1], 2)
    return Route(*cells.T, Stride(int(random.choice([1, 1, 3, 9])), *steps.tolist()))


def cells_on(route, side):
    cells, step = [route.sources, route.targets][side], route.rows[1 + side]
    return [row * step + cell for row in range(route.rows.times) for cell in cells]


def test_moves_along_any_routes_match_numpy(any_processor):
    random, cases = np.random.default_rng(0), []
    for _ in range(25):
        routes = [random_route(random) for _ in range(random.integers(1, 3))]
        ends = [[cells_on(route, side) for side in (0, 1)] for route in routes]
        operands = [random.random(max(sources) + 1) for sources, _ in ends]
        expected = np.zeros(max(max(targets) for _, targets in ends) + 1)
        for x, (sources, targets) in zip(operands, ends):
            np.add.at(expected, targets, x[sources])
        cases.append((Move(len(expected), routes), operands, expected))
    long = Route(np.arange(1003), np.zeros(1003, int))
    assert_results([*cases, (Move(1, [long]), [np.arange(1003)], 1003 * 1002 / 2)])


def test_a_lookup_stays_inside_its_table_whatever_the_index(any_processor):
    table, indices = np.arange(33.0).reshape(3, 11), [2, 3, -1, 1e18, np.inf, np.nan, 2.5]
    rows = [table[2], *[np.full(11, np.nan)] * 6]
    added = [np.full(11, np.nan), np.zeros(11), np.full(11, np.nan)]
    assert_results(
        [
            (Lookup(1, 7, 11, 3), [indices, table], rows),
            (Lookup(1, 7, 11, 3, backward=True), [indices, np.ones(77)], added),
        ]
    )


@pytest.mark.parametrize("sizes", [[1, 1], [7, 5, 3], [9, 13, 1]])
def test_fit_and_predict_stay_inside_their_buffers(any_processor, sizes, monkeypatch):
    for module in (
        "nn.training.compiled",
        "autograd.compiler.executable",
        "autograd.compiler.rows",
    ):
        monkeypatch.setattr(f"{module}.allocate", lambda size: before_a_wall(np.zeros(size)))
    random, results = np.random.default_rng(0), []
    X, y, rows = (
        before_a_wall(random.random(shape))
        for shape in [(11, sizes[0]), (11, sizes[-1]), (403, sizes[0])]
    )
    for jit in (False, True):
        model = nn.MLP(sizes, seed=0)
        nn.fit(model, X, y, nn.SGD(model.parameters(), 0.1), batch_size=4, seed=0, jit=jit)
        results.append(model.predict(rows)[-3:] if jit else model.predict(rows[-3:]))
    assert_allclose(*results, rtol=1e-9)


def test_an_assignment_sees_the_leaves_as_they_were():
    """Each of these would read what it has just written, if it were done in place."""
    a, b, c, d, identity = (
        Node(size=40),
        Node(size=40),
        Node(size=40),
        Node(size=40),
        Node(size=1600),
    )
    first = Move(40, [Route(np.zeros(40, int), np.arange(40))])
    backward = Move(40, [Route(np.arange(40)[::-1], np.arange(40))])
    x, turn = np.arange(1.0, 41), np.eye(40)[::-1]
    assignments = [
        (a, Product(1, 40, 1, 40).of(identity, a) + 1),
        (b, b + first.of(b)),
        (c, backward.of(c)),
        (d, a),
    ]
    after = run(assignments, {a: x, b: x, c: x, d: 0 * x, identity: turn})
    assert_array_equal([after[a], after[b], after[c], after[d]], [x[::-1] + 1, x + 1, x[::-1], x])


def test_a_product_does_not_overwrite_an_operand_that_it_still_reads(any_processor):
    x, matrix = Node(size=100), Node(size=10_000)
    numbers = {x: np.arange(100), matrix: np.eye(100)[::-1]}
    after = run([(x, Product(1, 1, 100, 100).of(x, matrix) + 1)], numbers)
    assert_array_equal(after[x], np.arange(100, 0, -1))


def test_only_the_latest_machine_code_is_kept():
    leaf = Node()
    codes = [
        weakref.ref(Executable([(leaf, leaf + k)], {leaf: Place("memory", 0)}, {}).run)
        for k in range(1, 41)
    ]
    gc.collect()
    assert [code() is not None for code in codes] == [False] * 8 + [True] * 32


def test_compiling_again_and_again_leaks_no_memory():
    class Usage(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    def bytes_in_use():
        gc.collect()
        return usage().counts[7]

    def train(momenta):
        for momentum in momenta:
            nn.fit(model, [[1, 2]], [1], nn.SGD(model.parameters(), 0.1, momentum))
        executable.assemble.cache_clear()
        return bytes_in_use()

    if not (usage := getattr(ctypes.CDLL(None), "mallinfo2", None)):
        pytest.skip("it needs glibc's count of the bytes in use")
    usage.restype, model = Usage, nn.MLP([2, 1], seed=0)
    before = train([0.1, 0.2])
    assert train(np.linspace(0.3, 0.9, 20)) - before < 20 * 10_000


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_that_is_forked_while_another_thread_compiles_can_compile(monkeypatch):
    compile_, inside, may_finish = machine._compile, threading.Event(), threading.Event()

    def slowly(*arguments):
        with machine.llvm.ffi.lib._lock:  # as during any call of LLVM
            inside.set()
            may_finish.wait(0.3)
        return compile_(*arguments)

    executable.assemble.cache_clear()
    monkeypatch.setattr(machine, "_compile", slowly)
    thread = threading.Thread(target=ag.jit(lambda x: 2 * x), args=[1.0])
    thread.start()
    assert inside.wait(30)
    if (child := os.fork()) == 0:
        ctypes.CDLL(None).alarm(20)  # a child that hangs is ended
        may_finish.set()
        os._exit(int(ag.jit(lambda x: 3 * x + 1)(2.0)))
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
