"""Keeps the garbage collector from searching the SDKs' classes and outputs over and over."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import sys
import types

# New objects between two collections. Python's default is 700 or 2,000.
THRESHOLD = 250_000

# Packages whose finalizers free only what ends with the process anyway.
TRANSIENT = {"_asyncio", "asyncio", "grpc", "socket"}

spared: list[object] = []


def collect_seldom() -> None:
    gc.callbacks.append(spare_young_files)
    gc.set_threshold(THRESHOLD)
    # The first to be registered is the last to run.
    atexit.register(skip_last_collections)


def standard_streams() -> list[object]:
    """The streams that Python flushes by itself, with their layers."""
    streams = [sys.__stdin__, sys.__stdout__, sys.__stderr__]
    buffers = [getattr(it, "buffer", None) for it in streams]
    return [*streams, *buffers, *(getattr(it, "raw", None) for it in buffers)]


def has_work_left(it: object) -> bool:
    """Whether the finalizer of an object may do something that outlasts the process."""
    if isinstance(it, types.GeneratorType):
        return it.gi_frame is not None
    if isinstance(it, types.CoroutineType):
        return it.cr_frame is not None
    if isinstance(it, io.IOBase) and type(it).__module__ == "_io":
        try:
            is_in_memory = isinstance(it, (io.BytesIO, io.StringIO))
            return not (is_in_memory or it.closed or it in standard_streams())
        except ValueError:
            # Its buffer has been detached.
            return False
    return True


def with_work_left(objects: list[object]) -> list[object]:
    kinds = {
        kind
        for kind in set(map(type, objects))
        if any("__del__" in vars(base) for base in kind.__mro__)
        and str(kind.__module__).partition(".")[0] not in TRANSIENT
    }
    return [it for it in objects if type(it) in kinds and has_work_left(it)]


def spare_young_files(phase: str, _: object) -> None:
    """Keeps an open file alive through its first collection.

    Surviving one puts an object ahead of its parts, so that a file in a cycle is flushed before its
    descriptor is closed. With Python's own threshold, nearly every file has survived one.
    """
    spared.clear()
    if phase == "start":
        # A program's metaclass may refuse to be looked at.
        with contextlib.suppress(Exception):
            young = with_work_left(gc.get_objects(0))
            # In an older list they would all stay where they are.
            spared.append([it for it in young if isinstance(it, io.IOBase)])


def skip_last_collections() -> None:
    """Spares Python from taking cycles apart as it exits, unless one may hold an open file."""
    with contextlib.suppress(Exception):
        if with_work_left(gc.get_objects()):
            gc.collect(0)
        else:
            gc.freeze()
    gc.callbacks.remove(spare_young_files)
