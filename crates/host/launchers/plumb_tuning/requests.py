"""Makes the SDK's requests fewer and cheaper."""

from __future__ import annotations

import asyncio
import atexit
import sys
from collections import deque
from concurrent.futures import Executor
from types import FunctionType
from typing import Any, Callable

import grpc
from pulumi.runtime import resource, settings
from pulumi.runtime.proto import engine_pb2

from . import probe


def drop_debug_messages() -> None:
    """plumb discards them, and each would block the program until it is answered."""
    engine: Any = settings.get_engine()
    send, debug = engine.Log, engine_pb2.DEBUG

    def send_unless_debug(request: engine_pb2.LogRequest, *args: object, **more: object) -> object:
        return None if request.severity == debug else send(request, *args, **more)

    engine.Log = send_unless_debug


class Request:
    """Stands for a function that only sends `request` with `method` and waits for the answer."""

    def __init__(self, method: grpc.UnaryUnaryMultiCallable, request: object) -> None:
        self.method = method
        self.request = request


class Answers:
    """Hands answers from gRPC's thread to the event loop, which it wakes once for many."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.arrived: deque[tuple[grpc.Future, asyncio.Future[object]]] = deque()
        self.is_due = False
        self.open: set[grpc.Future] = set()

    def ask(self, request: Request) -> asyncio.Future[object]:
        answer = self.loop.create_future()
        call = request.method.future(request.request)
        self.open.add(call)
        call.add_done_callback(lambda it: self.take(it, answer))
        return answer

    def take(self, call: grpc.Future, answer: asyncio.Future[object]) -> None:
        self.open.discard(call)
        self.arrived.append((call, answer))
        if not self.is_due:
            self.is_due = True
            self.loop.call_soon_threadsafe(self.hand_over)

    def hand_over(self) -> None:
        self.is_due = False
        while self.arrived:
            call, answer = self.arrived.popleft()
            if not answer.cancelled():
                try:
                    answer.set_result(outcome(call))
                except Exception as error:
                    answer.set_exception(error)

    def wait_for_all(self) -> None:
        """A program that has failed lets its requests end, as it would if threads held them."""
        for call in self.open.copy():
            call.exception()


def outcome(call: grpc.Future) -> object:
    try:
        return call.result()
    except grpc.RpcError as error:
        settings.handle_grpc_error(error)


def send_without_threads(count: Callable[[asyncio.Future[object]], None]) -> None:
    """The SDK would hold a thread for each resource until plumb has answered."""
    registering, getting = (
        "register_resource.do_register.do_rpc_call",
        "get_resource.do_get.do_invoke",
    )
    probe.require(resource.__name__, {registering: "c4b4c647", getting: "53d73dee"})
    methods = {
        id(probe.find(resource.__name__, registering)): "RegisterResource",
        id(probe.find(resource.__name__, getting)): "Invoke",
    }
    in_context = vars(resource)["wrap_with_context"]
    loop = asyncio.get_event_loop()
    in_thread, answers = loop.run_in_executor, Answers(loop)

    def as_request(function: FunctionType) -> object:
        name = methods.get(id(getattr(function, "__code__", None)))
        if name and asyncio.get_running_loop() is loop:
            cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
            method = getattr(cells["monitor"].cell_contents, name, None)
            # Anything else is a mock, or is traced.
            if type(method).__module__ == "grpc._channel":
                return Request(method, cells["req"].cell_contents)
        return in_context(function)

    def run_in_executor(
        executor: Executor | None, func: Request | Callable[..., object], *args: object
    ) -> asyncio.Future[Any]:
        if not isinstance(func, Request):
            return in_thread(executor, func, *args)
        answer = answers.ask(func)
        count(answer)
        return answer

    atexit.register(answers.wait_for_all)
    vars(loop)["run_in_executor"] = run_in_executor
    vars(resource)["wrap_with_context"] = as_request


class NoUrn:
    """Stands for an output whose value goes unused."""

    async def future(self) -> None:
        return None


def skip_mock_urns() -> None:
    """For each resource the SDK works out, in a dozen tasks, a URN for when it has no monitor."""
    caller = "register_resource.do_register"
    probe.require(resource.__name__, {caller: "ddb8dd70"})
    code = probe.find(resource.__name__, caller)
    create: Callable[..., object] = resource.create_urn

    def create_if_used(*args: object, **more: object) -> object:
        if sys._getframe(1).f_code is code and settings.get_monitor() is not None:
            return NoUrn()
        return create(*args, **more)

    vars(resource)["create_urn"] = create_if_used
