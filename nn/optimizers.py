"""`SGD` and `Adam`, with PyTorch's formulas.

Each update is written once. It runs on floats in `step()`, and on Values when `fit` compiles it.
"""

from collections.abc import Callable, Iterable
from itertools import chain
from math import inf, isfinite
from typing import Any

from autograd.ops import divide, power, sqrt
from autograd.support import tree
from autograd.support.floats import real
from autograd.value import Value

Update = Callable[..., tuple[Any, ...]]


class Optimizer:
    """Moves the Values in `params`, and only those. Subclasses set `slots` and define `rule`."""

    slots = 0  # numbers that it remembers per parameter

    def __init__(self, params: Iterable[Value], lr: float, weight_decay: float = 0) -> None:
        given = tree.leaves(tree.as_tree(params))
        if not all(isinstance(p, Value) and not p.operation for p in given):
            raise TypeError("an optimiser takes leaf Values, such as model.parameters()")
        if not given:
            raise ValueError("an optimiser needs parameters to move, and got none")
        self.params: list[Any] = [*{p.serial: p for p in given}.values()]
        self.lr = lr
        self.weight_decay = _setting(weight_decay, "weight_decay")
        self.steps = 0
        self.memory = [[0.0] * len(self.params) for _ in range(self.slots)]

    @property
    def lr(self) -> float:
        """The learning rate. It can be changed between steps."""
        return self._lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr = _setting(lr, "lr")

    def rule(self, lr: Any, step: Any) -> Update:
        """For step 1, 2, ...: a function from (weight, grad, *memory) to (weight, *memory)."""
        raise NotImplementedError

    def step(self) -> None:
        """Move the parameters and use up their gradients. If one would overflow, none moves."""
        update = self.rule(self.lr, self.steps + 1.0)
        weights, grads = [p.raw_data for p in self.params], [p.raw_grad for p in self.params]
        flat = [*chain.from_iterable(map(update, weights, grads, *self.memory))]
        if len(flat) != len(weights) * (self.slots + 1):
            raise TypeError(f"the rule must return the weight and its {self.slots} memory slot(s)")
        if not all(map(isfinite, flat)):
            raise FloatingPointError("this step would overflow, so it was not taken")
        weights, *self.memory = (flat[i :: self.slots + 1] for i in range(self.slots + 1))
        for parameter, weight in zip(self.params, weights):
            parameter.raw_data, parameter.raw_grad = weight, 0.0
        self.steps += 1

    def zero_grad(self) -> None:
        """Set the parameters' gradients to 0."""
        for parameter in self.params:
            parameter.raw_grad = 0.0

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.params)} parameters, lr={self.lr:g}>"

    def _decayed(self, grad: Any, weight: Any) -> Any:
        return grad + self.weight_decay * weight if self.weight_decay else grad


class SGD(Optimizer):
    """Gradient descent: `weight -= lr * grad`, optionally with momentum and weight decay."""

    slots = 1

    def __init__(
        self, params: Iterable[Value], lr: float, momentum: float = 0, weight_decay: float = 0
    ) -> None:
        super().__init__(params, lr, weight_decay)
        self.momentum = _setting(momentum, "momentum")

    def rule(self, lr: Any, step: Any) -> Update:
        def update(weight: Any, grad: Any, velocity: Any) -> tuple[Any, ...]:
            grad = self._decayed(grad, weight)
            if self.momentum:
                grad = velocity = self.momentum * velocity + grad
            return weight - lr * grad, velocity

        return update


class Adam(Optimizer):
    """Steps by the gradient's running mean over its running root mean square."""

    slots = 2

    def __init__(
        self,
        params: Iterable[Value],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr, weight_decay)
        first, second = (_setting(beta, "each beta", below=1) for beta in betas)
        self.betas = first, second
        self.eps = _setting(eps, "eps")

    def rule(self, lr: Any, step: Any) -> Update:
        (first, second), eps = self.betas, self.eps
        # Both means start at 0, and these undo that bias.
        size, scale = lr / (1 - power(first, step)), 1 / sqrt(1 - power(second, step))

        def update(weight: Any, grad: Any, mean: Any, square: Any) -> tuple[Any, ...]:
            grad = self._decayed(grad, weight)
            mean = first * mean + (1 - first) * grad
            square = second * square + (1 - second) * grad * grad
            return weight - divide(size * mean, sqrt(square) * scale + eps), mean, square

        return update


def _setting(number: float, name: str, below: float = inf) -> float:
    if not 0 <= real(number) < below:
        raise ValueError(f"{name} must be at least 0 and below {below}, got {number}")
    return real(number)
