"""Probe a function of tensors, whose slopes come from PyTorch's or JAX's own backward pass."""

import sys
from functools import partial
from itertools import chain
from operator import itemgetter

from autograd.calculus.derivatives import Function
from autograd.checking import arrays
from autograd.checking.arguments import Arguments
from autograd.checking.by_hand import HandProbe
from autograd.checking.precision import total
from autograd.checking.probe import Explanation
from autograd.checking.report import Check
from autograd.support import tree

# The gradient that a backward pass is handed. With 1, it could forget to multiply by it and pass.
UPSTREAM = -0.5


class FrameworkProbe(HandProbe):
    """Each library's `backward` gives a row of slopes for each output."""

    def __init__(self, f: Function, arguments: Arguments) -> None:
        libraries = arrays.libraries(arguments.chosen)
        name = "torch" if "torch" in libraries else "jax"
        if arguments.whole or (name == "torch" and len(libraries) > 1):
            raise arguments.not_variable(f"an argument is not one of {name}'s float arrays")
        self.backward = partial(_torch if name == "torch" else _jax, f, arguments)
        super().__init__(f, arguments, partial(self.backward, UPSTREAM))

    def explain(self, checks: list[Check]) -> Explanation:
        ours, usual = ([*chain(*self.rows_of(partial(self.backward, u)))] for u in (UPSTREAM, 1.0))
        slack = self.precision.tolerance * total(*usual)
        if any(abs(a - b) > slack for a, b in zip(ours, usual)):
            return [], [
                "The backward pass is not proportional to the gradient that it is handed: "
                "each slope must be multiplied by that, once."
            ]
        return super().explain(checks)


def _jax(f: Function, arguments: Arguments, upstream: float, *args: object) -> object:
    jax = sys.modules["jax"]

    def flat(*args: object) -> object:
        return upstream * jax.numpy.concatenate([*map(jax.numpy.ravel, tree.parts(f(*args)))])

    scaled = arrays.readable(jax.jacrev(flat, tuple(arguments.positions))(*args))
    jacobian = jax.tree.map(lambda block: block / upstream, scaled)
    count = len(jax.tree.leaves(jacobian)[0])
    return [jax.tree.map(itemgetter(j), jacobian) for j in range(count)]


def _torch(f: Function, arguments: Arguments, upstream: float, *args: object) -> object:
    torch = sys.modules["torch"]
    chosen = tuple(args[position] for position in arguments.positions)
    inputs = [*map(torch.Tensor.requires_grad_, tree.parts(chosen))]
    originals = [x for x in tree.parts(arguments.chosen) if getattr(x, "requires_grad", False)]
    backward = partial(torch.autograd.grad, retain_graph=True, allow_unused=True)

    def uses(y: object, tensors: list[object]) -> bool:
        return any(slope is not None for slope in backward(y, tensors))

    rows = []
    with torch.enable_grad():
        outputs = torch.cat([torch.as_tensor(y).ravel() for y in tree.parts(f(*args))])
        whole = outputs.sum()
        if originals and whole.requires_grad and not uses(whole, inputs) and uses(whole, originals):
            raise ValueError(
                "f does not use its arguments, but the tensors that they were copied from: "
                "to check a module's parameters, pass them on with torch.func.functional_call"
            )
        # An output that was detached from the inputs needs some graph to be asked for its 0.
        for y in upstream * outputs + inputs[0].ravel()[:0].sum():
            slopes = (s / upstream for s in backward(y, inputs, materialize_grads=True))
            rows.append(tree.map_parts(partial(next, slopes), chosen))
    return rows
