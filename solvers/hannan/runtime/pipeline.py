"""numba's compiler, with less to do.

numba optimises every function, and makes machine code of it, and then does both again inside each caller. Here only a
kernel is optimised, once, together with its subroutines.
"""

import operator
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import compiler, ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.extending import intrinsic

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
            passes.add_pass_after(_DirectExtremes, untyped_passes.GenericRewrites)
            passes.passes = [each for each in passes.passes if each[0] not in _NEEDLESS]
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


def _extreme(beats: Any) -> Any:
    """`min` or `max` as a few instructions. numba's own would compile a function for each mix of types."""

    def typed(typing: Any, *numbers: Any) -> Any:
        kind = typing.unify_types(*numbers)

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            compare = context.get_function(beats, numba.boolean(kind, kind))
            best, *others = (
                context.cast(builder, builder.extract_value(arguments[0], k), each, kind)
                for k, each in enumerate(numbers)
            )
            for other in others:
                best = builder.select(compare(builder, (other, best)), other, best)
            return best

        return kind(numba.types.StarArgTuple.from_types(numbers)), lower

    return intrinsic(typed)


_EXTREMES = {min: _extreme(operator.lt), max: _extreme(operator.gt)}


@register_pass(mutates_CFG=False, analysis_only=False)
class _DirectExtremes(FunctionPass):  # type: ignore[misc]
    _name = "hannan_direct_extremes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                name = guard(get_definition, state.func_ir, call.func)
                if isinstance(name, ir.Global) and name.value in (min, max) and len(call.args) > 1:
                    name.value = _EXTREMES[name.value]
        return True
