"""One random program runs twice, with `jit` and without it, and the two always agree."""

import copy
import warnings

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import nn
from autograd import TraceError, Value, jit, take

SCALE = 1.0
numbers = st.sampled_from([0.0, -0.0, 0.5, -1.25, 2, 3.0])
indices = st.sampled_from([0, 1, -1, 0, 1, 2, 0.5])


def shifting():
    """A function that reads a closure's cell, and one that sets it."""
    offset = 0.0

    def move(to):
        nonlocal offset
        offset = to

    return (lambda x: x + offset), move


class Program(nn.Module):
    """A model with its optimiser, its data and the functions that may be compiled."""

    def __init__(self, wrap):
        self.layer = nn.Layer(2, 2, activation="tanh", seed=0)
        self.gains, self.training = [Value(0.5), Value(-1.0)], True
        self.batch, self.options = np.array([0.5, -0.5]), {"penalty": 0.1}
        self.shift, self.move = shifting()
        self.optimizer = nn.Adam(self.parameters(), 0.05)
        self.functions = {name: wrap(getattr(self, name)) for name in CALLS}

    def loss(self, x, index):
        hidden = self.layer([self.shift(x), SCALE * self.batch[0]])
        output = take(self.gains, index) * hidden[0] + hidden[1] * (0.5 if self.training else 1)
        return (output - self.batch[1]) ** 2 + self.options["penalty"] * self.gains[0] ** 2

    def accumulate(self, x, index):
        self.loss(x, index).backward()
        return self.gains[0].grad

    def train(self, x, index):
        loss = self.loss(x, index)
        loss.backward()
        self.optimizer.step()
        return loss

    def train_by_hand(self, x, index):
        self.zero_grad()
        self.loss(x, index).backward()
        for p in self.gains:
            p.data -= self.optimizer.lr * p.grad
        return self.loss(x, index).data

    def state(self):
        optimizer = self.optimizer
        cells = [x for p in [*self.parameters(), *optimizer.params] for x in (p.data, p.grad)]
        return [*cells, optimizer.lr, optimizer.steps, *optimizer.memory[0], *optimizer.memory[1]]


CALLS = ["loss", "accumulate", "train", "train_by_hand"]
EDITS = {
    "closure": lambda program, x: program.move(x),
    "flag": lambda program, x: setattr(program, "training", not program.training),
    "dict": lambda program, x: program.options.update(penalty=abs(x)),
    "new array": lambda program, x: setattr(program, "batch", np.array([x, 1.0])),
    "array's cell": lambda program, x: program.batch.put(1, x),
    "lr": lambda program, x: setattr(program.optimizer, "lr", abs(x) / 20),
    "weight decay": lambda program, x: setattr(program.optimizer, "weight_decay", abs(x)),
    "data": lambda program, x: setattr(program.gains[1], "data", x),
    "grad": lambda program, x: setattr(program.gains[0], "grad", x),
    "new Value": lambda program, x: program.gains.__setitem__(1, Value(x)),
    "new optimiser": lambda program, x: setattr(program, "optimizer", nn.Adam(program.gains)),
    "eager step": lambda program, x: program.train(x, 0),
}


def outcome(program, name, x, index):
    try:
        result = program.functions[name](x, index)
    except IndexError:
        return [-99.0]
    if name == "loss":
        result.backward()
    return [result.data, result.grad] if isinstance(result, Value) else [result]


class TwoPrograms(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.set_global(1.0)
        self.programs = Program(lambda f: f), Program(jit)

    @rule(name=st.sampled_from(CALLS), x=numbers, index=indices)
    def call(self, name, x, index):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of many traces
            eager, compiled = (outcome(program, name, x, index) for program in self.programs)
        assert compiled == pytest.approx(eager, rel=1e-6, abs=1e-8)

    @rule(name=st.sampled_from(CALLS), edit=st.sampled_from([*EDITS]), x=numbers)
    def edit_between_calls(self, name, edit, x):
        self.call(name, 0.5, 0)
        for program in self.programs:
            EDITS[edit](program, x)
        self.call(name, x, 1)

    @rule(name=st.sampled_from(CALLS), x=numbers)
    def set_global_between_calls(self, name, x):
        self.call(name, 0.5, 0)
        self.set_global(x)
        self.call(name, 0.5, 0)

    @rule(name=st.sampled_from(CALLS), x=numbers)
    def go_on_with_a_copy(self, name, x):
        originals, before = self.programs, self.programs[1].state()
        self.programs = copy.deepcopy(originals)
        self.call(name, x, 0)
        assert originals[1].state() == before

    @rule(x=numbers, edit=st.sampled_from([*EDITS]))
    def ask_for_a_gradient_late(self, x, edit):
        """It flows as it would have, or it raises and changes nothing."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            eager, compiled = (program.functions["loss"](x, 0) for program in self.programs)
        for program in self.programs:
            EDITS[edit](program, x)
        try:
            compiled.backward()
        except TraceError:
            return
        eager.backward()

    @invariant()
    def weights_gradients_and_optimisers_agree(self):
        eager, compiled = (program.state() for program in self.programs)
        assert compiled == pytest.approx(eager, rel=1e-6, abs=1e-8)

    def set_global(self, x):
        global SCALE
        SCALE = x


TwoPrograms.TestCase.settings = settings(max_examples=10, stateful_step_count=12)
TestAProgramGivesTheSameNumbersWithAndWithoutJit = TwoPrograms.TestCase
