"""Takes plain data past the SDK's tests for every other kind of value."""

from __future__ import annotations

from typing import Awaitable, Callable

import pulumi
from google.protobuf import struct_pb2
from pulumi.runtime import rpc

from . import probe

SCALARS = frozenset({str, int, float, bool, type(None)})


async def as_is(value: object) -> object:
    return value


def pass_scalars() -> None:
    probe.require(
        rpc.__name__, {"serialize_property": "2fc7abdd", "translate_output_properties": "92fb99e6"}
    )
    serialize: Callable[..., Awaitable[object]] = rpc.serialize_property
    translate: Callable[..., object] = rpc.translate_output_properties

    def serialize_unless_scalar(value: object, *args: object, **more: object) -> Awaitable[object]:
        # The eighth of the other arguments asks for a protobuf value.
        if type(value) in SCALARS and len(args) < 8 and not more.get("return_protobuf_value"):
            return as_is(value)
        return serialize(value, *args, **more)

    def translate_unless_text(
        output: object,
        output_transformer: object,
        typ: object = None,
        *args: object,
        **more: object,
    ) -> object:
        if type(output) is str and (typ is str or typ is None):
            return output
        return translate(output, output_transformer, typ, *args, **more)

    vars(rpc)["serialize_property"] = serialize_unless_scalar
    vars(rpc)["translate_output_properties"] = translate_unless_text


class NotPlainError(Exception):
    """A value is or holds a secret, an unknown, an asset or the like."""


def plain_fields(struct: struct_pb2.Struct) -> dict[str, object]:
    fields = struct.fields
    if rpc._special_sig_key in fields:
        raise NotPlainError
    return {key: it for key in fields if (it := plain(fields[key])) is not None}


def plain(value: struct_pb2.Value) -> object:
    kind = value.WhichOneof("kind")
    if kind == "string_value":
        if (text := value.string_value) == rpc.UNKNOWN:
            raise NotPlainError
        return text
    if kind == "struct_value":
        return plain_fields(value.struct_value)
    if kind == "list_value":
        return [plain(it) for it in value.list_value.values]
    if kind is None:
        raise NotPlainError
    return None if kind == "null_value" else getattr(value, kind)


def decode_directly() -> None:
    probe.require(
        rpc.__name__, {"deserialize_properties": "e985c076", "deserialize_property": "27ad120d"}
    )
    deserialize = rpc.deserialize_properties

    def decode(
        props_struct: struct_pb2.Struct,
        keep_unknowns: bool | None = None,
        keep_internal: bool | None = True,
    ) -> object:
        if keep_internal is not False and type(props_struct) is struct_pb2.Struct:
            try:
                return plain_fields(props_struct)
            except NotPlainError:
                pass
        return deserialize(props_struct, keep_unknowns, keep_internal)

    vars(rpc)["deserialize_properties"] = decode


def search_flatly() -> None:
    """Every output's value is searched for unknowns, with several calls for each part of it."""
    probe.require(rpc.__name__, {"contains_unknowns": "2453ef8f"})
    probe.require("pulumi.runtime.known_types", {"is_unknown": "25b50504"})
    unknown = pulumi.output.Unknown

    def has_unknown(val: object) -> bool:
        if type(val) in SCALARS:
            return False
        seen, parts = set(), [val]
        for part in parts:
            if type(part) in SCALARS or id(part) in seen:
                continue
            if isinstance(part, unknown):
                return True
            seen.add(id(part))
            if isinstance(part, dict):
                parts += [part[key] for key in part]
            elif isinstance(part, list):
                parts += part
        return False

    vars(rpc)["contains_unknowns"] = has_unknown
