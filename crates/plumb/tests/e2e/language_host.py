"""A language host for the tests. Each word of a program is a ConfigMap, or a way to go wrong."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, language_pb2, language_pb2_grpc
from pulumi.runtime.proto import resource_pb2 as resource
from pulumi.runtime.proto.resource_pb2_grpc import ResourceMonitorStub


def struct(**fields: object) -> Struct:
    message = Struct()
    message.update(fields)
    return message


def log(message: str) -> None:
    engine = engine_pb2_grpc.EngineStub(grpc.insecure_channel(sys.argv[1]))
    engine.Log(engine_pb2.LogRequest(severity=engine_pb2.INFO, message=message))


class Host(language_pb2_grpc.LanguageRuntimeServicer):
    def InstallDependencies(
        self, request: language_pb2.InstallDependenciesRequest, context: grpc.ServicerContext
    ) -> Iterator[language_pb2.InstallDependenciesResponse]:
        log("looking for words")
        yield language_pb2.InstallDependenciesResponse(stdout=b"fetched a dic")
        yield language_pb2.InstallDependenciesResponse(stdout=b"tionary\n", stderr=b"it is old")
        if not Path(request.info.program_directory, request.info.entry_point).read_text():
            context.abort(grpc.StatusCode.UNKNOWN, "there are no words")

    def Run(
        self, request: language_pb2.RunRequest, context: grpc.ServicerContext
    ) -> language_pb2.RunResponse:
        print("on stdout", flush=True)
        print("on stderr", file=sys.stderr, flush=True)
        log("an aside")
        monitor = ResourceMonitorStub(grpc.insecure_channel(request.monitor_address))
        stack = monitor.RegisterResource(
            resource.RegisterResourceRequest(
                type="pulumi:pulumi:Stack", name=f"{request.project}-{request.stack}"
            )
        )
        for word in Path(request.info.entry_point).read_text().split():
            if word == "fail":
                return language_pb2.RunResponse(error="no luck")
            if word == "return":
                return language_pb2.RunResponse()
            if word == "exit":
                os._exit(0)
            monitor.RegisterResource(
                resource.RegisterResourceRequest(
                    type="kubernetes:core/v1:ConfigMap",
                    name=word,
                    parent=stack.urn,
                    custom=True,
                    object=struct(apiVersion="v1", kind="ConfigMap"),
                )
            )
        outputs = struct(options=request.info.options, config=dict(request.config))
        monitor.RegisterResourceOutputs(
            resource.RegisterResourceOutputsRequest(urn=stack.urn, outputs=outputs)
        )
        return language_pb2.RunResponse()


server = grpc.server(ThreadPoolExecutor())
language_pb2_grpc.add_LanguageRuntimeServicer_to_server(Host(), server)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
try:
    server.wait_for_termination()
except KeyboardInterrupt:
    server.stop(None)
