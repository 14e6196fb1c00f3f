"""Turn IR into a function that Python can call, for the processor that it runs on."""

import ctypes
import threading
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

_compiling = threading.Lock()


class Target(NamedTuple):
    cpu: str
    features: str

    @property
    def lanes(self) -> int:
        """Doubles in a vector register."""
        return 8 if "+avx512f" in self.features else 4 if "+avx" in self.features else 2

    @property
    def registers(self) -> int:
        return 32 if self.lanes == 8 or "x86" not in llvm.get_process_triple() else 16


@cache
def host() -> Target:
    return Target(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def assemble(ir: str, target: Target, optimize: bool) -> Any:
    """The module's function `run`. It takes addresses and counts, and releases the GIL."""
    with _compiling:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=target.cpu, features=target.features, opt=2 if optimize else 0, jit=True
        )
        module = llvm.parse_assembly(ir)  # a context of its own could be freed before the engine
        module.data_layout = str(machine.target_data)
        if optimize:
            tuning = llvm.create_pipeline_tuning_options(speed_level=1)
            tuning.loop_unrolling = tuning.loop_vectorization = False  # the kernels come that way
            builder = llvm.create_pass_builder(machine, tuning)
            builder.getModulePassManager().run(module, builder)
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        parameters = [ctypes.c_void_p for _ in module.get_function("run").arguments]
        function: Any = ctypes.CFUNCTYPE(None, *parameters)(engine.get_function_address("run"))
    function.engine = engine  # the machine code lives as long as this does
    return function
