"""A provider plugin on the official SDK. Its boxes are files in `boxes/`, named by their ids.

It notes each write in `writes`. A file called `crash` or `stumble` makes the next write go wrong.
"""

import asyncio
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import grpc
import pulumi
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict
from grpc.aio import ServicerContext as Context
from pulumi.provider.provider import CallResult, ConstructResult, InvokeResult, Provider
from pulumi.provider.server import ProviderServicer
from pulumi.runtime import proto, rpc
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc, status_pb2

BOXES = Path("boxes")


class Shelf(pulumi.ComponentResource):
    def __init__(
        self, name: str, text: pulumi.Input[str], options: pulumi.ResourceOptions | None
    ) -> None:
        super().__init__("depot:index:Shelf", name, None, options)
        inside = pulumi.ResourceOptions(parent=self)
        props = {"label": f"{name}-top", "text": text, "size": None}
        self.top = pulumi.CustomResource("depot:index:Box", f"{name}-top", props, inside)
        self.register_outputs({"top": self.top.id})


class Module(pulumi.runtime.ResourceModule):
    """Turns a method's receiver back into a resource."""

    def version(self) -> None:
        return None

    def construct(self, name: str, typ: str, urn: str) -> pulumi.Resource:
        return pulumi.ComponentResource(typ, name, None, pulumi.ResourceOptions(urn=urn))


class Components(Provider):
    def construct(
        self,
        name: str,
        resource_type: str,
        inputs: pulumi.Inputs,
        options: pulumi.ResourceOptions | None = None,
    ) -> ConstructResult:
        shelf = Shelf(name, inputs["text"], options)
        return ConstructResult(shelf.urn, {"top": shelf.top.id, "size": shelf.top.size})

    def call(self, token: str, args: pulumi.Inputs) -> CallResult:
        name = args["__self__"].urn.apply(lambda urn: urn.rsplit("::", 1)[1])
        return CallResult({"sign": pulumi.Output.concat(args["prefix"], name)})

    def invoke(self, token: str, args: Mapping[str, Any]) -> InvokeResult:
        if args["word"] == "?":
            raise ValueError("no such word")
        return InvokeResult({"word": args["word"].upper()})


def outputs(inputs: dict[str, Any]) -> dict[str, Any]:
    return {**inputs, "size": len(rpc.unwrap_rpc_secret(inputs["text"]))}


def note(write: str) -> None:
    with open("writes", "a") as file:
        print(write, file=file)


class Depot(ProviderServicer):
    prefix = ""

    async def Parameterize(
        self, request: proto.ParameterizeRequest, context: Context
    ) -> proto.ParameterizeResponse:
        self.prefix = request.value.value.decode()
        return proto.ParameterizeResponse(name=request.value.name, version=request.value.version)

    async def DiffConfig(self, request: proto.DiffRequest, context: Context) -> proto.DiffResponse:
        moved = MessageToDict(request.olds).get("aisle") != MessageToDict(request.news).get("aisle")
        return proto.DiffResponse(replaces=["aisle"] if moved else [])

    async def Configure(
        self, request: proto.ConfigureRequest, context: Context
    ) -> proto.ConfigureResponse:
        Path("pid").write_text(str(os.getpid()))
        self.prefix += MessageToDict(request.args).get("aisle", "")
        return proto.ConfigureResponse(
            acceptSecrets=True, acceptResources=True, supportsPreview=True
        )

    async def Check(self, request: proto.CheckRequest, context: Context) -> proto.CheckResponse:
        olds, news = MessageToDict(request.olds), MessageToDict(request.news)
        if "text" not in news:
            return proto.CheckResponse(failures=[{"property": "text", "reason": "is required"}])
        drawn = f"{request.name}-{request.randomSeed[28:32].hex()}"
        return proto.CheckResponse(inputs={"label": olds.get("label", drawn), **news})

    async def Diff(self, request: proto.DiffRequest, context: Context) -> proto.DiffResponse:
        olds, news = MessageToDict(request.olds), MessageToDict(request.news)
        keys, plain = ["label", "shape", "text"], rpc.unwrap_rpc_secret
        diffs = [key for key in keys if plain(olds.get(key)) != plain(news.get(key))]
        return proto.DiffResponse(
            changes="DIFF_SOME" if diffs else "DIFF_NONE",
            diffs=diffs,
            replaces=[key for key in diffs if key != "text"],
            deleteBeforeReplace="label" not in diffs,
        )

    async def Create(self, request: proto.CreateRequest, context: Context) -> proto.CreateResponse:
        inputs = MessageToDict(request.properties)
        if request.preview:
            return proto.CreateResponse(properties=inputs)
        box = self.prefix + inputs["label"]
        await self.write("create", box, inputs, context)
        return proto.CreateResponse(id=box, properties=outputs(inputs))

    async def Update(self, request: proto.UpdateRequest, context: Context) -> proto.UpdateResponse:
        inputs = MessageToDict(request.news)
        if request.preview:
            return proto.UpdateResponse(properties=inputs)
        await self.write("update", request.id, inputs, context)
        return proto.UpdateResponse(properties=outputs(inputs))

    async def write(self, verb: str, box: str, inputs: dict[str, Any], context: Context) -> None:
        BOXES.mkdir(exist_ok=True)
        (BOXES / box).write_text(rpc.unwrap_rpc_secret(inputs["text"]))
        note(f"{verb} {box}")
        if Path("crash").exists():
            print("the roof fell in", file=sys.stderr, flush=True)
            os._exit(7)
        if Path("stumble").exists():
            status = status_pb2.Status(code=2, message="the box is ajar")
            remains = {"id": box, "inputs": inputs, "properties": inputs, "reasons": ["no lid"]}
            status.details.add().Pack(provider_pb2.ErrorResourceInitFailed(**remains))
            details = (("grpc-status-details-bin", status.SerializeToString()),)
            await context.abort(grpc.StatusCode.UNKNOWN, status.message, details)

    async def Read(self, request: proto.ReadRequest, context: Context) -> proto.ReadResponse:
        if not (BOXES / request.id).exists():
            return proto.ReadResponse()
        inputs = {"label": request.id, "text": (BOXES / request.id).read_text()}
        return proto.ReadResponse(id=request.id, inputs=inputs, properties=outputs(inputs))

    async def Delete(self, request: proto.DeleteRequest, context: Context) -> Empty:
        (BOXES / request.id).unlink()
        note(f"delete {request.id}")
        print(f"flattening within {request.timeout:g} s", flush=True)
        async with grpc.aio.insecure_channel(sys.argv[1]) as channel:
            message = proto.LogRequest(severity="WARNING", message="mind the tape", urn=request.urn)
            await proto.EngineStub(channel).Log(message)
        return Empty()


async def serve() -> None:
    pulumi.runtime.register_resource_module("depot", "index", Module())
    server = grpc.aio.server()
    depot = Depot(Components("1.0.0"), sys.argv[1:], engine_address=sys.argv[1])
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(depot, server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


asyncio.run(serve())
