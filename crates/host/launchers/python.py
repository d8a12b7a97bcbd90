"""Runs a Pulumi program for plumb.

The settings are in the environment, and the configuration is JSON on standard input. On its way
out the launcher writes a report of how the program ended: without one, plumb takes even an exit
status of 0 for an early end. It also writes one ahead of the SDK's shutdown signal, on which plumb
may start deleting.
"""

from __future__ import annotations

import asyncio
import contextlib
import importlib.util
import inspect
import json
import logging
import os
import runpy
import signal
import sys
import traceback
from concurrent import futures
from typing import Any, Callable, NoReturn, TypedDict

TUNING = os.path.join(os.path.dirname(__file__), "plumb_tuning", "")

ALREADY_REPORTED = 32
INTERRUPTED = 130

# The SDK holds a thread for each request until its resource is ready, so a pool that can fill up
# could shut out the very resource that the others wait for. Threads are made only when needed.
MAX_THREADS = 1 << 20

# The SDK takes several frames for each level of a value, and plumb allows 256 levels.
MIN_RECURSION_LIMIT = 4000

# Components whose children the SDK declares only after an invoke has answered.
GROUPS = {
    "kubernetes:helm.sh/v3:Chart",
    "kubernetes:kustomize:Directory",
    "kubernetes:yaml:ConfigFile",
    "kubernetes:yaml:ConfigGroup",
}

# A program that has no request under way for this many looks in a row waits for itself.
IDLE_LOOKS = 10
LOOK_SECONDS = 0.5


class Requests(futures.ThreadPoolExecutor):
    """The threads on which the SDK waits for plumb's answers."""

    def __init__(self) -> None:
        super().__init__(MAX_THREADS)
        self.sent = 0
        self.open: set[object] = set()

    def submit(
        self, fn: Callable[..., Any], /, *args: object, **kwargs: object
    ) -> futures.Future[Any]:
        """Counts a request, and starts it."""
        request = super().submit(fn, *args, **kwargs)
        self.count(request)
        return request

    def count(self, request: futures.Future[Any] | asyncio.Future[Any]) -> None:
        """Takes note of a request that is under way."""
        self.sent += 1
        self.open.add(request)
        request.add_done_callback(self.open.discard)

    async def stall_before(self, work: asyncio.Future[Any]) -> bool:
        """Whether the program comes to a standstill before `work` is done."""
        idle = 0
        while idle < IDLE_LOOKS and not work.done():
            sent = self.sent
            await asyncio.wait([work], timeout=LOOK_SECONDS)
            idle = 0 if self.open or self.sent != sent else idle + 1
        return not work.done()


class Input(TypedDict):
    """What plumb writes to standard input."""

    entry: str
    report: str
    config: dict[str, str]
    secretKeys: list[str]
    tune: bool


def start_tuning() -> None:
    """Imports the tunings by their path, as this script's folder need not be in `sys.path`."""
    spec: Any = importlib.util.spec_from_file_location("plumb_tuning", TUNING + "__init__.py")
    tuning = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tuning)
    tuning.before_import()


def configure(given: Input) -> None:
    """Connects the SDK to plumb."""
    import grpc
    from pulumi import runtime
    from pulumi.runtime.proto import engine_pb2_grpc, resource_pb2_grpc

    options = [
        ("grpc.max_receive_message_length", -1),
        # The default for a Unix socket is its escaped path, which is no valid HTTP/2 authority.
        ("grpc.default_authority", "localhost"),
    ]
    channel = grpc.insecure_channel(os.environ["PULUMI_MONITOR"], options)
    settings = {
        "monitor": resource_pb2_grpc.ResourceMonitorStub(channel),
        "engine": engine_pb2_grpc.EngineStub(channel),
        "organization": os.environ["PULUMI_ORGANIZATION"],
        "project": os.environ["PULUMI_PROJECT"],
        "stack": os.environ["PULUMI_STACK"],
        "root_directory": os.environ["PULUMI_ROOT_DIRECTORY"],
        "parallel": int(os.environ["PULUMI_PARALLEL"]),
        "dry_run": os.environ["PULUMI_DRY_RUN"] == "true",
    }
    # Older SDKs take fewer settings.
    known = inspect.signature(runtime.Settings).parameters
    arguments: dict[str, Any] = {name: settings[name] for name in settings if name in known}
    runtime.configure(runtime.Settings(**arguments))

    # The program's own threads see only what is set the first way.
    for key, value in given["config"].items():
        runtime.set_config(key, value)
    runtime.set_all_config(given["config"], given["secretKeys"])


def allow_deep_values() -> None:
    """Lifts limits that a large custom resource definition can reach."""
    from google.protobuf.internal import api_implementation

    sys.setrecursionlimit(max(sys.getrecursionlimit(), MIN_RECURSION_LIMIT))
    # Native protobuf otherwise stops decoding at about 32 levels of objects.
    native: Any = getattr(api_implementation, "_c_module", None)
    with contextlib.suppress(AttributeError):
        native.SetAllowOversizeProtos(True)


def family(resource: object) -> list[Any]:
    """A resource and, if it is a local component, all that it stands for so far."""
    import pulumi

    is_local = isinstance(resource, pulumi.ComponentResource) and not vars(resource).get("_remote")
    children = list(getattr(resource, "_childResources", ())) if is_local else []
    return [resource, *(member for child in children for member in family(child))]


def depend_on_whole_groups(requests: Requests) -> None:
    """Makes a dependency on a chart or YAML group one on its children, which come later."""
    import pulumi
    from pulumi.runtime import rpc

    add: Any = getattr(rpc, "_add_dependency", None)
    if add is None or list(inspect.signature(add).parameters) != ["deps", "res", "from_resource"]:
        if importlib.util.find_spec("pulumi_kubernetes"):
            pulumi.log.warn("with this SDK, `depends_on` does not wait for a chart or YAML group")
        return

    async def children(groups: list[Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for group in groups:
            await group.resources.future()
            await add(found, group, None)
        return found

    async def add_with_children(deps: dict[str, Any], res: object, from_resource: object) -> None:
        await add(deps, res, from_resource)
        groups = [
            it
            for it in (family(res) if from_resource else [])
            if getattr(it, "_type", None) in GROUPS
            and hasattr(it, "resources")
            and from_resource not in family(it)
        ]
        if not groups:
            return
        found = asyncio.ensure_future(children(groups))
        if await requests.stall_before(found):
            name = vars(from_resource).get("_name")
            pulumi.log.warn(
                f"`{name}` goes ahead without the chart or YAML group that it "
                "depends on, since they seem to wait for each other"
            )
        else:
            deps.update(found.result())

    vars(rpc)["_add_dependency"] = add_with_children


def vouch_for_signal(given: Input, failures: list[BaseException]) -> None:
    """Reports a finished program ahead of the signal, which some SDKs send after a failure too."""
    from pulumi.runtime import settings

    monitor: Any = settings.get_monitor()
    send = getattr(monitor, "SignalAndWaitForShutdown", None)
    if send is None:
        return

    def report_and_send(request: object) -> object:
        if not failures:
            report(given, end="finished")
        return send(request)

    monitor.SignalAndWaitForShutdown = report_and_send


def run(given: Input) -> BaseException | None:
    """Runs the program until its last request is answered, and returns what stopped it short."""
    from pulumi import runtime

    entry = given["entry"]
    failures: list[BaseException] = []
    vouch_for_signal(given, failures)

    def program() -> None:
        try:
            runpy.run_path(os.path.abspath(entry), run_name="__main__")
        except KeyboardInterrupt:
            # The SDK would go on to register what has been declared so far.
            leave_interrupted()
        except BaseException as error:
            # The SDK may raise a consequence of this error in its place.
            failures.append(error)
            raise

    sys.argv = [entry]
    sys.path.insert(0, os.getcwd())
    # After a failure, asyncio would list every future that the failure left behind.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    requests = Requests()
    loop.set_default_executor(requests)
    depend_on_whole_groups(requests)
    if given["tune"]:
        import plumb_tuning

        plumb_tuning.before_program(requests.count)
    try:
        loop.run_until_complete(runtime.run_in_stack(program))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        failures.append(error)
    return failures[0] if failures else None


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The error's frames, from the first that belongs to the program."""
    import pulumi

    folders = tuple(
        os.path.dirname(it.__file__ or "") + os.sep for it in (pulumi, asyncio, futures)
    )
    files = (__file__, runpy.__file__)
    frames = [it for it in traceback.extract_tb(error.__traceback__) if TUNING not in it.filename]
    for index, frame in enumerate(frames):
        name = frame.filename
        if name not in files and not name.startswith((*folders, "<frozen ")):
            return frames[index:]
    return []


def describe(error: BaseException) -> str:
    """The text that tells the user of an error."""
    import grpc
    import pulumi

    if isinstance(error, pulumi.RunError):
        return str(error)
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = own_frames(error)
    # The causes of an error that the SDK raised by itself only repeat it.
    chain = bool(summary.stack) and not isinstance(error.__context__, grpc.RpcError)
    text = "Program failed with an unhandled exception:\n" + "".join(summary.format(chain=chain))
    if isinstance(error, ModuleNotFoundError):
        text += "hint: if it is a dependency, list it with the others and run `plumb install`"
    return text


def report(given: Input, **fields: str | None) -> None:
    """Tells plumb how the program ended."""
    with open(given["report"], "w", encoding="utf-8") as file:
        json.dump(fields, file)


def leave_interrupted() -> NoReturn:
    """Exits with no traceback, and without waiting for the threads that hold requests."""
    os._exit(INTERRUPTED)


def main() -> int | str:
    """Runs the program, and returns what to exit with."""
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    given: Input = json.load(sys.stdin.buffer)
    if given["tune"]:
        start_tuning()
    try:
        import pulumi
    except ImportError as error:
        return (
            f"cannot import the Pulumi SDK with `{sys.executable}`: {error}\n"
            "hint: list `pulumi` among the program's dependencies and run `plumb install`"
        )
    configure(given)
    allow_deep_values()

    failure = run(given)
    if failure is None:
        report(given, end="finished")
        return 0
    if not isinstance(failure, SystemExit):
        pulumi.log.error(describe(failure))
        return ALREADY_REPORTED
    frames = [frame for frame in own_frames(failure) if not frame.filename.startswith("<")]
    at = f"{os.path.relpath(frames[-1].filename)}:{frames[-1].lineno}" if frames else None
    report(given, end="exited", call="sys.exit", at=at)
    return failure.code or 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        leave_interrupted()
