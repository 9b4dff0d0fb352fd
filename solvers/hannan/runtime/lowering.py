"""Short LLVM code for what kernels do most: indexing, arithmetic, `min` and `max`.

numba's general code for these is several times as long, and every later stage of the compiler pays for the length.
"""

import operator
from typing import Any

import numba
from numba.core import cgutils, ir, lowering, typed_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.extending import intrinsic

types: Any = numba.types


class _Lower(lowering.Lower):  # type: ignore[misc]
    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (entry := self._entry(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        kind = self.typeof(array.name).dtype
        return self.context.cast(self.builder, self.context.unpack_value(self.builder, kind, entry), kind, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (entry := self._entry(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind = self.typeof(array.name).dtype
        return self.context.pack_value(self.builder, kind, self._cast_var(value, kind), entry)

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        signature = self.fndesc.calltypes[expression]
        if operation in (operator.pow, operator.ipow) or not all(isinstance(a, types.Number) for a in signature.args):
            return super().lower_binop(result, expression, operation)
        operands = list(map(self._cast_var, (expression.lhs, expression.rhs), signature.args))
        value = self.context.get_function(operation, signature)(self.builder, operands)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def delvar(self, name: str) -> None:
        """Kernels count no references."""

    def _entry(self, array: Any, index: Any) -> Any:
        """The address of one entry of an array. None for any other indexing, such as a slice or a row."""
        kind, given, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        kinds = given.types if isinstance(given, types.BaseTuple) else [given]
        is_entry = isinstance(kind, types.Array) and kind.aligned and len(kinds) == kind.ndim
        if not (is_entry and all(isinstance(each, types.Integer) for each in kinds)) or self.context.enable_boundscheck:
            return None
        fields, model, value = self.loadvar(array.name), self.context.data_model_manager[kind], self.loadvar(index.name)
        shape = cgutils.unpack_tuple(builder, model.get(builder, fields, "shape"))
        strides = cgutils.unpack_tuple(builder, model.get(builder, fields, "strides")) if kind.layout == "A" else None
        values = cgutils.unpack_tuple(builder, value) if isinstance(given, types.BaseTuple) else [value]
        indices = []
        for each, position, size in zip(kinds, values, shape, strict=True):
            at = self.context.cast(builder, position, each, types.intp)
            if each.signed and getattr(each, "literal_value", -1) < 0:
                at = builder.select(cgutils.is_neg_int(builder, at), builder.add(at, size), at)
            indices.append(at)
        data = model.get(builder, fields, "data")
        return cgutils.get_item_pointer2(self.context, builder, data, shape, strides, kind.layout, indices)


@register_pass(mutates_CFG=True, analysis_only=False)
class ShortLowering(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "hannan_lowering"
    lowering_class = _Lower


def _extreme(beats: Any) -> Any:
    """`min` or `max` as a few instructions. numba's own would compile a function for each mix of types."""

    def typed(typing: Any, *numbers: Any) -> Any:
        kind = typing.unify_types(*numbers)

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            compare = context.get_function(beats, types.boolean(kind, kind))
            best, *others = (
                context.cast(builder, builder.extract_value(arguments[0], k), each, kind)
                for k, each in enumerate(numbers)
            )
            for other in others:
                best = builder.select(compare(builder, (other, best)), other, best)
            return best

        return kind(types.StarArgTuple.from_types(numbers)), lower

    return intrinsic(typed)


_EXTREMES = {min: _extreme(operator.lt), max: _extreme(operator.gt)}


@register_pass(mutates_CFG=False, analysis_only=False)
class DirectExtremes(FunctionPass):  # type: ignore[misc]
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
