"""Remembers what the SDK finds out about types and code, which does not change."""

from __future__ import annotations

import sys
from types import FrameType, FunctionType
from typing import Callable

from pulumi import _types, _utils
from pulumi.runtime import resource

from . import probe

# Functions of a type alone.
OF_A_TYPE = {
    "input_type_py_to_pulumi_names": "808c5f3e",
    "resource_pulumi_to_py_names": "4995ada3",
    "resource_types": "4dfe5218",
    "unwrap_optional_type": "cd31586b",
    "unwrap_type": "567e1bda",
}


def remembering(function: Callable[[object], object]) -> Callable[[object], object]:
    # By identity, since unions are equal in any order. An entry keeps its type, and so its id.
    known: dict[int, tuple[object, object]] = {}

    def recall(kind: object) -> object:
        entry = known.get(id(kind))
        if entry is None:
            entry = known[id(kind)] = (kind, function(kind))
        return entry[1].copy() if type(entry[1]) is dict else entry[1]

    return recall


def remember_types() -> None:
    probe.require(_types.__name__, OF_A_TYPE)
    for name in OF_A_TYPE:
        vars(_types)[name] = remembering(vars(_types)[name])


def remember_stack_traces() -> None:
    """Resources that a loop declares have the same stack trace, which is slow to put in words."""
    probe.require(resource.__name__, {"_get_stack_trace": "471dac2d"})
    describe = resource._get_stack_trace
    known: dict[tuple[object, ...], object] = {}

    def recall() -> object:
        places: list[object] = []
        frame: FrameType | None = sys._getframe(1)
        while frame:
            places += (frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno)
            frame = frame.f_back
        key = tuple(places)
        if key not in known:
            # It starts at the caller of the constructors, so this frame is not in it.
            known[key] = describe()
        return known[key]

    vars(resource)["_get_stack_trace"] = recall


def spot_empty_functions() -> None:
    """Importing a provider's SDK asks this of each property of each class."""
    probe.require(_utils.__name__, {"is_empty_function": "e77103be"})
    examine = _utils.is_empty_function
    models = (_utils._empty, _utils._empty_doc, _utils._empty_lambda, _utils._empty_lambda_doc)
    longest = max(len(it.__code__.co_code) for it in models)

    def is_empty(function: FunctionType) -> bool:
        return len(function.__code__.co_code) <= longest and examine(function)

    vars(_utils)["is_empty_function"] = is_empty
