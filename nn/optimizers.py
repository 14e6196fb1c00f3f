"""`SGD` and `Adam`, with PyTorch's formulas.

Each update is written once. It runs on floats in `step()`, and on Values when it is compiled.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from math import inf, isfinite, nan
from typing import Any, Self, cast

from autograd.ops import divide, power, sqrt, where
from autograd.support import tree
from autograd.support.buffer import Buffer
from autograd.support.floats import real
from autograd.support.interrupts import complete
from autograd.support.listening import is_tracing, refuse_tracing
from autograd.value import Value

Update = Callable[..., Sequence[float]]


class Optimizer:
    """Moves the Values in `params`, and only those. Subclasses set `slots` and define `rule`."""

    slots = 0  # numbers that it remembers per parameter
    settings: tuple[str, ...] = ("lr", "weight_decay")  # the attributes that a state dict keeps

    def __init__(self, params: Iterable[Value], lr: float, weight_decay: float = 0) -> None:
        given = tree.leaves(tree.as_tree(params))
        if not all(isinstance(p, Value) and not p.operation for p in given):
            raise TypeError("an optimiser takes leaf Values, such as model.parameters()")
        if not given:
            raise ValueError("an optimiser needs parameters to move, and got none")
        self.params: list[Value] = [*{p.serial: p for p in given}.values()]
        self.weight_decay = _setting(weight_decay, "weight_decay")
        # What changes from step to step is in buffers, so that a compiled step need not change.
        self._lr, self._steps = Buffer([0.0]), Buffer([0.0])
        self.memory = tuple(Buffer([0.0] * len(self.params)) for _ in range(self.slots))
        self.lr = lr

    def rule(self, lr: Any, step: Any) -> Update:
        """For step 1, 2, ...: a function from (weight, grad, *memory) to (weight, *memory)."""
        raise NotImplementedError

    def step(self) -> None:
        """Move the parameters and use up their gradients. If one would overflow, none moves."""
        params, step, width = self.params, self._steps[0] + 1.0, self.slots + 1
        traced = is_tracing()  # a trace must hear of each number; otherwise the slots are quicker
        weights = [p.data if traced else p.raw_data for p in params]
        grads = [p.grad if traced else p.raw_grad for p in params]
        flat = [*chain.from_iterable(map(self.rule(self.lr, step), weights, grads, *self.memory))]
        if len(flat) != len(params) * width:
            raise TypeError(f"the rule must return the weight and its {self.slots} memory slot(s)")
        if not traced and not all(map(isfinite, flat)):  # `jit` checks all that it writes
            raise FloatingPointError("this step would overflow, so it was not taken")

        def write() -> None:
            for p, weight in zip(params, flat[::width]):
                if traced:
                    p.data, p.grad = weight, 0.0
                else:
                    p.raw_data, p.raw_grad = weight, 0.0
            for i, slot in enumerate(self.memory, 1):
                slot[:] = flat[i::width]
            self._steps[0] = step

        complete(write)

    def zero_grad(self) -> None:
        """Set the parameters' gradients to 0."""
        for parameter in self.params:
            parameter.grad = 0.0

    @property
    def lr(self) -> float:
        """The learning rate. It can be changed between steps."""
        return self._lr[0]

    @lr.setter
    def lr(self, lr: Value | float) -> None:
        if isinstance(lr, Value) and is_tracing():  # NaN makes `jit` run the check below
            self._lr[0] = where(-lr, nan, lr).data
        else:
            self._lr[0] = _setting(lr, "lr")

    @property
    def steps(self) -> int:
        """How many steps it has taken."""
        return cast(int, self._steps[0]) if is_tracing() else int(self._steps[0])

    @steps.setter
    def steps(self, steps: int) -> None:
        self._steps[0] = steps

    def state_dict(self) -> dict[str, object]:
        """All that it needs to carry on, as text, numbers and lists that JSON can hold."""
        state = {"kind": type(self).__name__, "parameters": len(self.params), "steps": self.steps}
        for name in self.settings:
            setting = getattr(self, name)
            state[name] = [*setting] if isinstance(setting, tuple) else setting
        return state | {"memory": [slot[:] for slot in self.memory]}

    def load_state_dict(self, state: Mapping[str, object]) -> None:
        """Carry on from a `state_dict()`, settings included. On any error, nothing is changed."""
        refuse_tracing("load_state_dict")
        numbers = self._read_state(state)

        def write() -> None:
            for name in ("steps", *self.settings):
                setattr(self, name, numbers[name])
            for slot, remembered in zip(self.memory, numbers["memory"]):
                slot[:] = remembered

        complete(write)

    def _read_state(self, state: Mapping[str, object]) -> dict[str, Any]:
        """The entries of `state`, checked, and in the containers that this optimiser uses."""
        if not isinstance(state, Mapping):
            raise TypeError(f"expected what state_dict() returns, got {state!r:.60}")
        own = self.state_dict()
        for key in ("kind", "parameters"):
            if state.get(key, own[key]) != own[key]:
                raise ValueError(f"state[{key!r}] is {state[key]!r:.60}, but here it is {own[key]}")
        if state.keys() != own.keys():
            raise ValueError(f"expected the keys {[*own]}, got {[*state]!r:.200}")
        numbers = {}
        for key in ("steps", *self.settings, "memory"):
            try:
                cells = [real(cell) for cell in tree.leaves_like(own[key], state[key])]
                for cell in cells:
                    _check_entry(key, cell)
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"state[{key!r}]: {error}") from None
            numbers[key] = tree.refill(own[key] if key == "memory" else getattr(self, key), cells)
        return numbers

    def __copy__(self) -> Self:
        """An optimiser of the same parameters, with a rate, a count and a memory of its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _lr=Buffer(self._lr), _steps=Buffer(self._steps))
        twin.memory = tuple(map(Buffer, self.memory))
        return twin

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.params)} parameters, lr={self._lr.raw[0]:g}>"

    def _decayed(self, grad: float, weight: float) -> float:
        return grad + self.weight_decay * weight if self.weight_decay else grad


class SGD(Optimizer):
    """Gradient descent: `weight -= lr * grad`, optionally with momentum and weight decay."""

    slots = 1
    settings = (*Optimizer.settings, "momentum")

    def __init__(
        self, params: Iterable[Value], lr: float, momentum: float = 0, weight_decay: float = 0
    ) -> None:
        super().__init__(params, lr, weight_decay)
        self.momentum = _setting(momentum, "momentum")

    def rule(self, lr: float, step: float) -> Update:
        def update(weight: float, grad: float, velocity: float) -> Sequence[float]:
            grad = self._decayed(grad, weight)
            if self.momentum:
                grad = velocity = self.momentum * velocity + grad
            return weight - lr * grad, velocity

        return update


class Adam(Optimizer):
    """Steps by the gradient's running mean over its running root mean square."""

    slots = 2
    settings = (*Optimizer.settings, "betas", "eps")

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

    def rule(self, lr: float, step: float) -> Update:
        (first, second), eps = self.betas, self.eps
        # Both means start at 0, and these undo that bias.
        size, scale = lr / (1 - power(first, step)), 1 / sqrt(1 - power(second, step))

        def update(weight: float, grad: float, mean: float, square: float) -> Sequence[float]:
            grad = self._decayed(grad, weight)
            mean = first * mean + (1 - first) * grad
            square = second * square + (1 - second) * grad * grad
            return weight - divide(size * mean, sqrt(square) * scale + eps), mean, square

        return update


def _check_entry(key: str, number: float) -> None:
    """Refuse a number that no state dict has under `key`."""
    if not isfinite(number) or (key == "steps" and number % 1):
        raise ValueError(
            f"expected a {'whole' if key == 'steps' else 'finite'} number, got {number}"
        )
    if key in ("steps", *SGD.settings, *Adam.settings):
        _setting(number, key, below=1 if key == "betas" else inf)


def _setting(number: Value | float, name: str, below: float = inf) -> float:
    if not 0 <= real(number) < below:
        raise ValueError(f"{name} must be at least 0 and below {below}, got {number}")
    return real(number)
