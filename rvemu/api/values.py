"""The numbers, types, shapes and arrays that users pass in. numpy is imported only when needed."""

import numbers
from typing import TYPE_CHECKING, Any

from rvemu_asm.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


def whole_number(value: Any, rule: str) -> int:
    if not hasattr(value, "__index__") or getattr(value, "shape", ()) != ():
        raise InputError(f"{rule}, not {value!r}")
    return int(value)


def extents_of(shape: Any, least: int = 0) -> tuple[int, ...]:
    """A shape, given as one length or as several."""
    sizes = tuple(shape) if _has_items(shape) else (shape,)
    is_whole = all(isinstance(size, numbers.Real) and size % 1 == 0 for size in sizes)
    if not is_whole or min(sizes, default=0) < least:
        raise InputError(f"{shape!r} is not a shape")
    return tuple(map(int, sizes))


def _has_items(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "shape", None) != ()


def number_type(name: Any) -> Any:
    """A numpy dtype, by anything that numpy takes or by a name in ml_dtypes."""
    import numpy as np

    if isinstance(name, str) and name.startswith(("bfloat", "float8")):
        import ml_dtypes

        name = getattr(ml_dtypes, name, name)
    try:
        dtype = np.dtype(name)
    except (TypeError, ValueError, SyntaxError):
        raise InputError(
            f"{name!r} is not a number type such as float64, int32 or bfloat16"
        ) from None
    if dtype.hasobject or dtype.itemsize == 0 or dtype.kind in "UMm":
        raise InputError(f"{dtype} is not a number type, or a record of them")
    return dtype


def as_array(values: Any) -> "NDArray[Any]":
    import numpy as np

    try:
        return np.asarray(values)
    except ValueError:
        raise InputError("this is not an array: its rows differ in length") from None


def storable(values: Any) -> "NDArray[Any]":
    """As guest memory holds it: in C order, and little-endian."""
    import numpy as np

    array = as_array(values)
    return np.ascontiguousarray(array, number_type(array.dtype).newbyteorder("<"))
