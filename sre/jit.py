"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Any] = []


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may not allocate: its caller passes the space."""
    compiled = _compile(function, cache=True)
    KERNELS.append(compiled)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, _compile(function, **options))


def _compile(function: Callable[..., Any], **options: bool) -> Any:
    function.__qualname__ += f"_{_fingerprint(function):08x}"
    # Without numba's runtime (_nrt), passing an array costs no atomic reference count.
    return numba.njit(error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)


def _fingerprint(function: Callable[..., Any]) -> int:
    """A checksum of all that a kernel is built from, to go in its cache file's name.

    numba only watches the kernel's own file, and would run stale code after a change to a callee
    or a constant in another.
    """
    here = Path(__file__)
    files = (here, here.with_name("lanes.py"), Path(function.__code__.co_filename))
    used = [function.__globals__.get(name, name) for name in function.__code__.co_names]
    callees = [each.__qualname__ for each in used if hasattr(each, "py_func")]
    constants = [each for each in used if isinstance(each, Number | tuple)]
    return zlib.crc32(repr((list(map(_checksum, files)), callees, constants)).encode())


@cache
def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
