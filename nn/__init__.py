"""Neural networks made of `autograd` Values: modules, losses, optimisers, training and storage."""

from nn.diagnosis.diagnose import diagnose
from nn.diagnosis.report import Diagnosis, Finding
from nn.inspection import deltas
from nn.layers import MLP, Layer, Neuron
from nn.losses import (
    binary_cross_entropy,
    cross_entropy,
    half_squared_error,
    mean_squared_error,
    softmax,
)
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer
from nn.storage import load, save
from nn.training.fit import fit
from nn.training.history import History

__all__ = [
    "MLP", "SGD", "Adam", "Diagnosis", "Finding", "History", "Layer", "Module", "Neuron",
    "Optimizer", "binary_cross_entropy", "cross_entropy", "deltas", "diagnose", "fit",
    "half_squared_error", "load", "mean_squared_error", "save", "softmax",
]  # fmt: skip
