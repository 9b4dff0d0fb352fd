"""numba's compiler, with less to do.

numba optimises every function, and makes machine code of it, and then does both again inside each caller. Here only a
kernel is optimised, once, together with its subroutines.
"""

from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary

from hannan.runtime.lowering import DirectExtremes, ShortLowering

# They serve features that no kernel uses: closures, `with`, `raise`, array expressions and literal types.
_NEEDLESS = {
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
}


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    _passes: Any = None  # the same for every function

    def define_pipelines(self) -> list[Any]:
        state = self.state
        kind = _SubroutineCode if state.flags.no_cpython_wrapper else _KernelCode
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        if Pipeline._passes is None:
            passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
            passes.add_pass_after(DirectExtremes, untyped_passes.GenericRewrites)
            passes.add_pass_after(ShortLowering, typed_passes.NativeLowering)
            passes.passes = [each for each in passes.passes if each[0] not in {*_NEEDLESS, typed_passes.NativeLowering}]
            passes.finalize()
            Pipeline._passes = passes
        return [Pipeline._passes]


class _KernelCode(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Only put variables in registers, which leaves a third of the code to be copied into callers."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_dead_code_elimination_pass()
        passes.run(module, llvm.create_pass_builder(self._codegen._tm, llvm.create_pipeline_tuning_options()))

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=numba.config.OPT)
        options.loop_vectorization, options.slp_vectorization = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _SubroutineCode(_KernelCode):
    """It is only ever linked into its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return _WithoutEnvironments(self._codegen)


class _WithoutEnvironments:
    """numba would store a function's Python environment in its machine code, of which a subroutine has none."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: object) -> None:
        pass
