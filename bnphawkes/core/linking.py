"""A numba pipeline for functions that are only ever linked into their callers.

numba makes machine code for each function, with a copy of all that it calls. For one that Python never
calls, that code never runs, and making it is a fifth of the time that the engine takes to compile.
The callers get the same optimised code either way.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkedOnly(JITCodeLibrary):
    _final_module: Any

    def _finalize_final_module(self) -> None:
        """Hand the JIT only the slots in which numba will store the functions' environments."""
        code, slots = self._final_module, self.create_ir_module(self.name)
        for variable in code.global_variables:
            if variable.linkage == binding.Linkage.common:
                slot = ir.GlobalVariable(slots, cgutils.voidptr_t, variable.name)
                slot.linkage, slot.initializer = "common", cgutils.voidptr_t(None)
        self._final_module = binding.parse_assembly(str(slots))
        super()._finalize_final_module()
        self._final_module = code


class LinkingCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
