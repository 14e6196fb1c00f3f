"""Turn IR into a function that Python can call, for the processor that it runs on."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

# Every use of llvmlite holds this, and so does a fork. Otherwise a child could start with
# llvmlite's own lock held by a thread that it does not have.
_using_llvm = threading.RLock()
if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(
        before=_using_llvm.acquire,
        after_in_parent=_using_llvm.release,
        after_in_child=_using_llvm.release,
    )


class Target(NamedTuple):
    cpu: str
    features: str

    @property
    def lanes(self) -> int:
        """Doubles in a vector register."""
        return 8 if "+avx512f" in self.features else 4 if "+avx" in self.features else 2

    @property
    def registers(self) -> int:
        return 32 if self.lanes == 8 or "sse" not in self.features else 16  # only x86 has SSE


@cache
def host() -> Target:
    with _using_llvm:
        return Target(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def assemble(ir: str, target: Target) -> Callable[..., None]:
    """The module's function `run`. It takes addresses and counts, and releases the GIL."""
    with _using_llvm:
        context = llvm.create_context()  # the global one would keep every module's constants
        module = llvm.parse_assembly(ir, context)
        arity, engine = len([*module.get_function("run").arguments]), _compile(module, target)
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arity)
        function = prototype(engine.get_function_address("run"))
    cleanup = weakref.finalize(function, _free, engine, context)
    cleanup.atexit = False  # a daemon thread may still be running the code
    return function


def _compile(module: llvm.ModuleRef, target: Target) -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=target.cpu, features=target.features, opt=2, jit=True
    )
    module.data_layout = str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = False  # the loops come that way
    builder = llvm.create_pass_builder(machine, tuning)
    passes = builder.getModulePassManager()
    passes.run(module, builder)
    llvm.ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)  # its close() would leak it, since 0.45
    passes.detach()
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _free(engine: llvm.ExecutionEngine, context: llvm.context.ContextRef) -> None:
    with _using_llvm:
        engine.close()  # first, as its module lives in the context
        context.close()
