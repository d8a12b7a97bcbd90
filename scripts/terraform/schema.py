"""Asks a Terraform provider for its schema."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.message import Message
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
NESTING = {2: "list", 3: "list", 4: "map"}


@dataclass
class Type:
    """A Terraform type. Sets count as lists."""

    kind: str
    element: "Type | None" = None
    fields: dict[str, "Type"] = field(default_factory=dict)
    at_most_one: bool = False


@dataclass
class Schema:
    """All that a provider has, by Terraform's names."""

    settings: Type
    resources: dict[str, Type]
    functions: dict[str, Type]


def of_attribute(described: str | list[Any]) -> Type:
    if isinstance(described, str):
        return Type(described)
    kind, inner = described[:2]
    if kind == "object":
        return Type(kind, fields={name: of_attribute(it) for name, it in inner.items()})
    return Type("map" if kind == "map" else "list", of_attribute(inner))


def of_block(block: Message) -> Type:
    fields = {it.name: of_attribute(json.loads(it.type)) for it in block.attributes}
    for nested in block.block_types:
        inner, kind = of_block(nested.block), NESTING.get(nested.nesting)
        fields[nested.type_name] = Type(kind, inner, {}, nested.max_items == 1) if kind else inner
    return Type("object", fields=fields)


def ask(address: str) -> Message:
    options = [("grpc.max_receive_message_length", -1)]
    with grpc.insecure_channel(f"unix:{address}", options) as channel:
        pool = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
        method = pool.FindServiceByName("tfplugin5.Provider").methods_by_name["GetSchema"]
        answer = channel.unary_unary("/tfplugin5.Provider/GetSchema")(b"")
        return message_factory.GetMessageClass(method.output_type).FromString(answer)


def read(program: Path) -> Schema:
    """Starts the provider, which needs no settings and calls nobody for this."""
    with tempfile.TemporaryDirectory() as folder:
        env = {**os.environ, "TF_PLUGIN_MAGIC_COOKIE": COOKIE, "PLUGIN_UNIX_SOCKET_DIR": folder}
        with subprocess.Popen(
            [program], env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            try:
                assert process.stdout
                answer = ask(process.stdout.readline().split("|")[3])
            finally:
                process.terminate()
    return Schema(
        of_block(answer.provider.block),
        {name: of_block(it.block) for name, it in answer.resource_schemas.items()},
        {name: of_block(it.block) for name, it in answer.data_source_schemas.items()},
    )
