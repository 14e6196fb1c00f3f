"""Each op's value in terms of the few that have instructions. No derivative is here."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from math import inf, trunc

from autograd import ops
from autograd.calculus.further import copysign
from autograd.compiler import elementary, further
from autograd.compiler.blocks import BlockOp
from autograd.compiler.elementary import if_zero
from autograd.compiler.graph import Node, Rewriter, Term, ancestors, serials
from autograd.compiler.trace import detach
from autograd.ops import Op, exp, log1p, maximum, where
from autograd.support import floats
from autograd.support.calling import Function

# A rule takes an op's operands, and gives a replacement or None.
Rules = dict[Op, Callable[..., Term | None]]
SMALL_POWERS = {halves / 2 for halves in range(-32, 33)}  # these need no call of pow


def lower(roots: Sequence[Term]) -> list[Term]:
    """An equal graph of simple ops, which cannot be differentiated any more."""
    return _Lowering()(roots)


class _Lowering(Rewriter):
    def build(self, op: Function, operands: tuple[Term, ...]) -> Term:
        if isinstance(op, BlockOp):
            if operands not in self.made[op]:
                if not isinstance(block := op.of(*operands), Node):
                    return block
                self.made[op][operands] = self.new[block] = block
            return self.made[op][operands]
        node = super().build(op, operands)
        if not (isinstance(node, Node) and isinstance(op, Op)):
            return node
        if node not in self.new:
            rule, since = (VECTOR if node.size > 1 else SCALAR).get(op), next(serials)
            other = rule(*operands) if rule else None
            if isinstance(other, Node) and other.serial > since:
                [other] = self([other], ancestors([other], since))
            self.new[node] = node if other is None else other
        return self.new[node]


def _monomial(c: Term, a: Term, b: Term) -> Term:
    product = c * ops.power(a, b)
    return if_zero(c, 0.0, product) if isinstance(c, Node) else product if c else 0.0


def _power(a: Node, b: Term) -> Term | None:
    if isinstance(b, Node) or b not in SMALL_POWERS:
        return None
    if b in (0, 1):
        return a if b else 1.0
    if b % 1:  # pow takes the root of -∞ to be ∞, and that of -0 to be 0
        root = abs(ops.sqrt(where(-a - sys.float_info.max, inf, a)))
        return ops.power(abs(a), trunc(b)) * (root if b > 0 else 1.0 / root)
    if b < 0:
        return ops.power(ops.divide(1.0, a), -b)
    return ops.power(a, b - 1) * a if b % 2 else ops.power(a, b / 2) * ops.power(a, b / 2)


# One number at a time, exp and its like come from the C library, as they do in eager code.
SCALAR: Rules = {
    **further.RULES,
    detach: lambda x: x,
    **dict.fromkeys([ops.repeat, ops.branch, ops.positive], lambda x: x),
    ops.add: lambda a, b: b if a == 0 else a if b == 0 else None,
    # 0 * x stays, since it is NaN for an infinite x.
    ops.multiply: lambda a, b: b if a == 1 else a if b == 1 else None,
    ops.power: _power,
    ops.absolute: lambda x: abs(x.inputs[0]) if x.operation is ops.negative else None,
    ops.sigmoid: partial(floats.sigmoid, exp=exp, where=where),
    ops.sigmoid_slope: partial(floats.sigmoid_slope, exp=exp),
    ops.tanh_slope: partial(floats.tanh_slope, exp=exp),
    ops.softplus: partial(floats.softplus, exp=exp, log1p=log1p, relu=ops.relu),
    ops.relu: lambda x: maximum(0.0, x),
    ops.sign: lambda x: where(abs(x), copysign(1.0, x), x),
    ops.step: partial(floats.step, sign=ops.sign),
    ops.log_base: lambda a: if_zero(a, 0.0, ops.log(a)),
    ops.monomial: _monomial,
}

# A call to the C library would take vectors apart, so the commonest are spelled out.
VECTOR: Rules = {
    **SCALAR,
    ops.exp: elementary.exp,
    ops.tanh: elementary.tanh,
    ops.log: elementary.log,
    ops.log1p: elementary.log1p,
    ops.sin: elementary.sin,
    ops.cos: elementary.cos,
}
