"""Builds the children of a chart or YAML group only if the program looks at them.

plumb answers such a component with a reference to each child. For each, the SDK imports its class,
builds a resource and asks plumb for its state.
"""

from __future__ import annotations

import asyncio
import contextvars
import functools
from typing import Any, Callable

import pulumi
from google.protobuf import struct_pb2
from pulumi.runtime import rpc, settings

from . import probe
from .outputs import Property

GROUPS = {
    "kubernetes:helm.sh/v4:Chart",
    "kubernetes:kustomize/v2:Directory",
    "kubernetes:yaml/v2:ConfigFile",
    "kubernetes:yaml/v2:ConfigGroup",
}

NAME = "resources"

# After one of these requests, children are built at once. A hook may run when it is too late to ask
# for their state, and an invoke transform sees each such question.
CLOSERS = ("RegisterErrorHook", "RegisterResourceHook", "RegisterStackInvokeTransform")


class Unread:
    """A group's list of children, as long as the program has not used it."""

    def __init__(self, output: object, resolver: Property) -> None:
        self.output = output
        self.resolver = resolver
        self.loop = asyncio.get_event_loop()
        self.answer: tuple[contextvars.Context, Callable[[], None]] | None = None
        del vars(output)["_data"]
        # The SDK still waits for the group's URN, which comes or fails along with it.
        resolver.unfinished.discard(resolver.data)

    def read(self) -> None:
        """Makes it an output like any other. The caller may hold the SDK's lock."""
        vars(self.output)["_data"] = self.resolver.data
        self.resolver.unfinished.add(self.resolver.data)
        if self.answer:
            context, resolve = self.answer
            self.loop.call_soon_threadsafe(self.build, resolve, context=context)

    def build(self, resolve: Callable[[], None]) -> None:
        # There were none when the answer came.
        root: Any = settings.get_root_resource()
        added, root._transformations = root._transformations, []
        try:
            resolve()
        except Exception as error:
            self.resolver(None, False, False, None, error)
        finally:
            root._transformations = added


class Lookout:
    """Supplies the `_data` of the outputs that lack it. Every use of an output needs that."""

    def __init__(self) -> None:
        self.unread: dict[int, Unread] = {}
        self.is_closed = False

    def __get__(self, output: object, _: object) -> object:
        if id(output) not in self.unread:
            raise AttributeError("_data")
        self.unread.pop(id(output)).read()
        return vars(output)["_data"]

    def close_before(self, send: Callable[[object], object], request: object) -> object:
        self.is_closed = True
        while self.unread:
            self.unread.popitem()[1].read()
        return send(request)


def is_quiet_to_build(children: struct_pb2.Value) -> bool:
    """Whether building them would run none of the program's code, and find every class."""
    root: Any = settings.get_root_resource()
    if root is None or root._transformations or not children.HasField("list_value"):
        return False
    kinds = set()
    for child in children.list_value.values:
        fields = child.struct_value.fields
        if "urn" not in fields:
            return False
        version = fields["packageVersion"].string_value if "packageVersion" in fields else ""
        kinds.add((fields["urn"].string_value.split("::")[2].rpartition("$")[2], version))
    for token, version in kinds:
        package, name, _ = token.split(":")
        module = rpc.get_resource_module(package, name, version)
        if module and token not in getattr(module, "mod_info", {}).get("classes", ()):
            return False
    return True


def build_on_demand() -> None:
    probe.require(
        rpc.__name__,
        {
            "resolve_outputs": "9b989154",
            "resolve_properties": "6bd0a3ef",
            "deserialize_resource": "2941b8a2",
        },
    )
    monitor: Any = settings.get_monitor()
    closers = {it: getattr(monitor, it) for it in CLOSERS}
    transfer: Any = rpc.transfer_properties
    resolve: Any = rpc.resolve_outputs
    lookout = Lookout()

    def give_outputs(res: pulumi.Resource, props: object, custom: bool) -> object:
        resolvers = transfer(res, props, custom)
        is_group = vars(res).get("_type") in GROUPS and NAME in resolvers
        if is_group and settings.get_monitor() is monitor and not lookout.is_closed:
            output = vars(res)[NAME]
            lookout.unread[id(output)] = Unread(output, resolvers[NAME])
        return resolvers

    def resolve_what_is_read(
        res: pulumi.Resource,
        inputs: struct_pb2.Struct,
        outputs: struct_pb2.Struct,
        sources: object,
        resolvers: dict[str, object],
        *args: object,
        **more: object,
    ) -> None:
        unread = lookout.unread.get(id(vars(res).get(NAME)))
        if (
            unread
            and unread.resolver is resolvers.get(NAME)
            and list(outputs.fields) == [NAME]
            and is_quiet_to_build(outputs.fields[NAME])
        ):
            nothing, own = struct_pb2.Struct(), {NAME: unread.resolver}
            later = functools.partial(resolve, res, nothing, outputs, sources, own, *args, **more)
            unread.answer = (contextvars.copy_context(), later)
            outputs, resolvers = nothing, {it: resolvers[it] for it in resolvers if it != NAME}
        resolve(res, inputs, outputs, sources, resolvers, *args, **more)

    for name, send in closers.items():
        setattr(monitor, name, functools.partial(lookout.close_before, send))
    output_class: Any = pulumi.Output
    output_class._data = lookout
    vars(rpc).update(transfer_properties=give_outputs, resolve_outputs=resolve_what_is_read)
