"""Makes outputs cheaper to create and to wait for."""

from __future__ import annotations

import asyncio
import types
from typing import Any, Iterable

import pulumi
from pulumi.runtime import rpc, settings, stack

from . import probe

# How long to gather finished outputs, for each that is waited for. The SDK's loop takes a few
# microseconds for each, so it gets a small share of the time however many there are.
GATHER_SECONDS = 50e-6


def wait_in_batches() -> None:
    """At the end, the SDK goes through all unfinished outputs each time that one has finished."""
    if vars(stack)["asyncio"] is not asyncio:
        raise probe.UnknownShapeError("asyncio")

    stock: Any = asyncio.wait

    async def wait(futures: Iterable[asyncio.Future[Any]], **options: object) -> object:
        done, pending = await stock(futures, **options)
        is_first = options == {"return_when": asyncio.FIRST_COMPLETED}
        if is_first and pending and not any(it.cancelled() or it.exception() for it in done):
            # The limit lets the SDK see a failure in an output that has been made since.
            more, pending = await asyncio.wait(
                pending, timeout=GATHER_SECONDS * len(pending), return_when=asyncio.FIRST_EXCEPTION
            )
            done |= more
        for failure in (it.exception() for it in done if is_first and not it.cancelled()):
            if failure is not None:
                # A future gives its traceback only to the first who awaits it, which by now may
                # have been another output.
                fresh: asyncio.Future[Any] = asyncio.Future()
                fresh.set_exception(failure)
                return {fresh}, pending | done
        return done, pending

    vars(stack)["asyncio"] = types.SimpleNamespace(**{**vars(asyncio), "wait": wait})


class Property:
    """An output of a resource, which the SDK resolves by calling this."""

    __slots__ = ("data", "owner", "unfinished")

    def __init__(self, owner: object, data: asyncio.Future[Any], unfinished: set[object]) -> None:
        self.owner = owner
        self.data = data
        self.unfinished = unfinished

    def __call__(
        self,
        value: object,
        is_known: bool,
        is_secret: bool,
        sources: Iterable[object] | None,
        failure: Exception | None,
    ) -> None:
        if failure is not None:
            # It stays among the unfinished, where the SDK finds the failure.
            self.data.set_exception(failure)
            return
        resources: set[Any] = {*(sources or ()), self.owner}
        self.data.set_result(pulumi.output._OutputData(resources, value, is_known, is_secret))
        self.unfinished.discard(self.data)


def one_future_per_property() -> None:
    """The SDK takes four futures and a task for each property of each resource."""
    probe.require(rpc.__name__, {"transfer_properties": "c404f1b9"})
    probe.require(
        "pulumi.output",
        {
            "Output.__init__": "6331023c",
            "Output._track": "b3f01291",
            "Output._from_data": "b1f4a230",
        },
    )
    if list(pulumi.output._OutputData.__dataclass_fields__) != [
        "resources",
        "value",
        "is_known",
        "is_secret",
    ]:
        raise probe.UnknownShapeError("_OutputData")

    def give_outputs(res: object, props: Iterable[str], custom: bool) -> dict[str, Property]:
        taken = ("urn", "id") if custom else ("urn",)
        unfinished: Any = settings.SETTINGS.outputs
        properties = {
            name: Property(res, asyncio.Future(), unfinished) for name in props if name not in taken
        }
        with settings.SETTINGS.lock:
            for name, it in properties.items():
                output = vars(res)[name] = object.__new__(pulumi.Output)
                output._data = it.data
                unfinished.add(it.data)
        return properties

    vars(rpc)["transfer_properties"] = give_outputs
