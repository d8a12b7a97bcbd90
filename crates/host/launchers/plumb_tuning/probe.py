"""Tells whether a function of the SDK is the one that a tuning was written for."""

from __future__ import annotations

import functools
import inspect
import sys
import zlib
from types import CodeType


class UnknownShapeError(Exception):
    """The SDK is not as a tuning needs it."""


@functools.lru_cache(maxsize=None)
def source_lines(file: str) -> list[bytes]:
    with open(file, "rb") as source:
        return source.read().splitlines()


def checksum(code: CodeType) -> str:
    """Sums up the text of a function, which unlike its bytecode is the same in every Python."""
    first, *rest = source_lines(code.co_filename)[code.co_firstlineno - 1 :]
    margin = len(first) - len(first.lstrip())
    total, in_body = zlib.crc32(first), not first.lstrip().startswith(b"@")
    for line in rest:
        text = line.lstrip()
        if not text or text.startswith(b"#"):
            continue
        if len(line) - len(text) <= margin and not text.startswith(b")"):
            if in_body:
                break
            in_body = not text.startswith(b"@")
        total = zlib.crc32(line, total)
    return f"{total:08x}"


def find(module: str, path: str) -> CodeType:
    """The code at a dotted path of classes and functions, which may be nested."""
    found: object = sys.modules[module]
    for name in path.split("."):
        if isinstance(found, CodeType):
            [found] = [it for it in found.co_consts if getattr(it, "co_name", None) == name]
        else:
            found = getattr(found, name)
            found = getattr(found, "__code__", found) if inspect.isroutine(found) else found
    if not isinstance(found, CodeType):
        raise UnknownShapeError(path)
    return found


def require(module: str, checksums: dict[str, str]) -> None:
    """Raises unless each of the module's functions has the text that the checksum stands for."""
    for path, expected in checksums.items():
        actual = checksum(find(module, path))
        if actual != expected:
            raise UnknownShapeError(f"{module}.{path} has the checksum {actual}")
