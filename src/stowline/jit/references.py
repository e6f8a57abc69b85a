"""Passing a large named tuple from one compiled function to another as a single pointer.

Numba passes a tuple as all its parts, of which an array alone has seven. With dozens of arrays,
most of the code that it writes and optimises only hands these on, which takes most of the time to
compile. A reference is read like the tuple, but cannot be unpacked or kept beyond its kernel.
"""

import hashlib
from typing import Any

from numba.core import cgutils, types
from numba.core.types.containers import BaseNamedTuple
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """The Numba type of a pointer to a named tuple."""

    def __init__(self, target: Any):
        self.target = target
        self.fields = target.fields
        super().__init__(name=f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """The parts of its name in symbols, which would be very long with all its fields."""
        return f"Reference{hashlib.sha256(self.name.encode()).hexdigest()[:16]}", ()


def field_type(owner: Any, name: str) -> Any:
    """Return the type of a field of a named tuple, or of a reference to one.

    Through a reference, a named tuple within the tuple is read as a reference too.
    """
    if not isinstance(owner, Reference):
        return owner[owner.fields.index(name)]
    field = field_type(owner.target, name)
    return Reference(field) if isinstance(field, BaseNamedTuple) else field


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference):
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _ReferenceFields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return field_type(reference, name) if name in reference.fields else None


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    index = reference.fields.index(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, index)
    return address if isinstance(field_type(reference, name), Reference) else builder.load(address)


def _reference_to(typing_context: Any, value: Any) -> Any:
    def store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return Reference(value)(value), store


# Only a kernel calls this, since the tuple is kept on the stack of the function that does.
by_reference: Any = intrinsic(_reference_to)
