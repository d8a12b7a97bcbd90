"""Says of each field, enum value and method in a descriptor set whether the SDK's is the same."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pulumi.runtime.proto.errors_pb2  # noqa: F401 (loads the official descriptors)
from google.protobuf import descriptor_pb2, descriptor_pool


def shapes(
    scope: str, messages: Iterable[Any], enums: Iterable[Any], services: Iterable[Any] = ()
) -> Iterator[tuple[str, Any]]:
    """Yields each part's full name, with all that matters about it on the wire."""
    for enum in enums:
        for value in enum.value:
            yield f"{scope}.{enum.name}.{value.name}", value.number
    for service in services:
        for method in service.method:
            shape = (method.input_type, method.output_type, method.client_streaming)
            yield f"{scope}.{service.name}.{method.name}", (*shape, method.server_streaming)
    for message in messages:
        name = f"{scope}.{message.name}"
        for field in message.field:
            shape = (field.number, field.type, field.label, field.type_name, field.proto3_optional)
            yield f"{name}.{field.name}", shape
        yield from shapes(name, message.nested_type, message.enum_type)


def parts(files: Iterable[Any]) -> dict[str, tuple[str, Any]]:
    """The parts of Pulumi's package, by names that ignore the style of spelling."""
    return {
        name.replace("_", "").lower(): (name, shape)
        for file in files
        if file.package == "pulumirpc"
        for name, shape in shapes(file.package, file.message_type, file.enum_type, file.service)
    }


def official() -> Iterator[Any]:
    for name in [
        "alias",
        "callback",
        "engine",
        "errors",
        "events",
        "language",
        "provider",
        "resource",
        "source",
    ]:
        file = descriptor_pool.Default().FindFileByName(f"pulumi/{name}.proto")
        yield descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)


theirs = parts(official())
ours = parts(descriptor_pb2.FileDescriptorSet.FromString(Path(sys.argv[1]).read_bytes()).file)
for key, (name, shape) in ours.items():
    expected = theirs.get(key, (None, None))[1]
    print(f"same {name}" if shape == expected else f"differs {name}: {shape} is not {expected}")
