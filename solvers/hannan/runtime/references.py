"""Passing a NamedTuple of arrays to kernels by its address.

numba passes tuples by value, at seven words or more for each array. With a hundred arrays, the compiler spends most of
its time on those copies.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Class = TypeVar("Class", bound=type)


def by_reference(named_tuple: Class) -> Class:
    """Kernels may then read its fields by name, and pass it on, but cannot build, unpack or return one."""
    typeof_impl.register(named_tuple)(lambda value, _: Reference(_by_value(value)))
    return named_tuple


def _by_value(value: Any) -> Any:
    """The type of a tuple that holds its inner tuples in place."""
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types([*map(_by_value, value)], type(value))
    return numba.typeof(value)


class Reference(numba.types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.instance_class = dtype, dtype.instance_class
        super().__init__(f"{type(self).__name__}({dtype})")

    @property
    def key(self) -> Any:
        return self.dtype

    def field(self, name: str) -> Any:
        kind = self.dtype[self.dtype.fields.index(name)]
        return Reference(kind) if isinstance(kind, numba.types.BaseNamedTuple) else kind


register_model(Reference)(models.PointerModel)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.field(name) if name in reference.dtype.fields else None


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    index = reference.dtype.fields.index(name)
    field, kind = cgutils.gep_inbounds(builder, pointer, 0, index), reference.dtype[index]
    if isinstance(kind, numba.types.BaseNamedTuple):
        return field
    value = builder.load(field)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))  # no store to an array can change the tuple
    return value if isinstance(kind, numba.types.Array) else context.data_model_manager[kind].from_data(builder, value)


@unbox(Reference)  # type: ignore[untyped-decorator]
def _unbox(reference: Reference, value: Any, code: Any) -> Any:
    pointer = cgutils.alloca_once(code.builder, code.context.get_data_type(reference.dtype))
    return NativeValue(pointer, _fill(pointer, reference.dtype, value, code))


def _fill(pointer: Any, kind: Any, value: Any, code: Any) -> Any:
    """Lay a Python value out at `pointer`, and return whether that failed. The dispatcher has checked its type."""
    builder = code.builder
    if isinstance(kind, numba.types.Array):
        code.pyapi.numba_array_adaptor(value, builder.bitcast(pointer, code.pyapi.voidptr))
        return cgutils.false_bit
    if not isinstance(kind, numba.types.BaseTuple):
        native = code.unbox(kind, value)
        code.context.pack_value(builder, kind, native.value, pointer)
        return native.is_error
    fields = (
        _fill(cgutils.gep_inbounds(builder, pointer, 0, k), field, code.pyapi.tuple_getitem(value, k), code)
        for k, field in enumerate(kind)
    )
    return functools.reduce(builder.or_, fields)


class Pinned:
    """A NamedTuple of arrays or of more such tuples, laid out once, which kernels take as if it were `by_reference`.

    Passing it takes one address, where typing and unpacking each array would take longer than a short step.
    """

    def __init__(self, arrays: tuple[Any, ...]) -> None:
        self._arrays = arrays  # which must outlive their addresses
        self._layout = np.array(list(_words(arrays)), dtype=np.intp)

    def call(self, compiled: Callable[..., Any], *examples: object) -> Callable[..., Any]:
        """The kernel with this as its first argument, and others of exactly the types of `examples`, unchecked."""
        if numba.config.DISABLE_JIT:
            return functools.partial(compiled, self._arrays)
        dispatcher: Any = compiled
        signature = self._type, *map(numba.typeof, examples)
        known = dispatcher.overloads.get(signature)  # `compile` would wait for any other thread that is compiling
        entry = dispatcher.compile(signature) if known is None else known.entry_point
        bound = functools.partial(entry, self._layout.ctypes.data)
        vars(bound)["pinned"] = self
        return bound

    @functools.cached_property
    def _type(self) -> Any:
        return _Address(_by_value(self._arrays))


class _Address(Reference):
    """A reference that Python gives as an integer."""


register_model(_Address)(models.PointerModel)


@unbox(_Address)  # type: ignore[untyped-decorator]
def _unbox_address(kind: Any, value: Any, code: Any) -> Any:
    return NativeValue(code.builder.bitcast(code.pyapi.long_as_voidptr(value), code.context.get_value_type(kind)))


def _words(value: Any) -> Iterator[int]:
    """The fields of numba's ArrayModel, for each array in turn. Its first two are for reference counts."""
    if isinstance(value, np.ndarray):
        yield from (0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides)
    else:
        for inner in value:
            yield from _words(inner)
