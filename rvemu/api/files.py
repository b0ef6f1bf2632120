"""Reading and writing users' files. An output appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any

from rvemu.api.values import number_type
from rvemu_asm.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

PathLike = str | os.PathLike[str]

_unfinished: set[Path] = set()


def firmware_folder() -> Path:
    """Inside the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "firmware" if (package / "firmware").is_dir() else package.parent / "firmware"


@contextmanager
def writing_whole(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only if the block ends without an exception."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device, say
            with open(path, "wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(f".{target.name[:64]}.{os.urandom(4).hex()}.part")
        _unfinished.add(partial)
        try:
            with partial.open("xb") as stream:
                yield stream
            with suppress(FileNotFoundError):
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            _discard(partial)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror or error}", os.fspath(path)) from None


def _discard(partial: Path) -> None:
    with suppress(OSError):
        partial.unlink()
    _unfinished.discard(partial)


def discard_unfinished() -> None:
    """For a process that is about to end without leaving its `with` blocks."""
    for partial in list(_unfinished):
        _discard(partial)


def require_writable(path: PathLike) -> None:
    """Refuse now an output that could not be written after a long run."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise InputError("cannot write it: it is a folder", os.fspath(path))
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        cause = "permission denied" if os.path.isdir(folder) else "its folder does not exist"
        raise InputError(f"cannot write it: {cause}", os.fspath(path))


def write_whole(path: PathLike, data: bytes) -> None:
    with writing_whole(path) as stream:
        stream.write(data)


def read_bytes(path: PathLike, limit: int) -> bytes:
    """At most `limit` + 1 bytes, so that the caller can tell a file that is too long."""
    try:
        with open(path, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            return stream.read(min(limit, size or 1 << 30) + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", os.fspath(path)) from None


def is_npy(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(".npy")


def read_array(path: PathLike) -> "NDArray[Any]":
    """A .npy file, in C order and this host's byte order. Nothing is ever unpickled."""
    import numpy as np

    where = os.fspath(path)
    try:
        with open(path, "rb") as stream:
            if stream.read(6) != b"\x93NUMPY":
                raise InputError("this is not a .npy file", where)
        array = np.load(path, mmap_mode="r", allow_pickle=False)  # a false size costs nothing
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}", where) from None
    except InputError:
        raise
    except Exception as error:  # a damaged header raises whatever Python's parser does
        cause = "it holds pickled objects" if "object" in str(error).lower() else f"{error}"
        raise InputError(f"this .npy file cannot be used: {cause}", where) from None
    if array.dtype.kind == "V" and array.dtype.itemsize == 2 and not array.dtype.names:
        array = array.view(number_type("bfloat16"))  # numpy saves bfloat16 without its name
    return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def read_array_as(
    path: PathLike, dtype: str | None, shape: tuple[int, ...] | None
) -> "NDArray[Any]":
    """A .npy file, converted to a type and held to a shape where those are given."""
    array, where = read_array(path), os.fspath(path)
    if shape and array.shape != shape:
        raise InputError(f"its shape is {array.shape}, not {shape}", where)
    try:
        return array.astype(number_type(dtype)) if dtype else array
    except (InputError, ValueError, TypeError) as error:
        raise InputError(getattr(error, "message", str(error)), where) from None


def write_array(path: PathLike, array: "NDArray[Any]") -> None:
    import numpy as np

    with writing_whole(path) as stream:
        # Given a real file, numpy cannot write to a pipe, and does not say why a write failed.
        np.save(SimpleNamespace(write=stream.write), array, allow_pickle=False)
