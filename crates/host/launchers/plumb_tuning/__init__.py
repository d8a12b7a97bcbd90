"""Lowers the CPU time that the SDK takes, without changing what it does.

Each tuning first probes all that it relies on, and only then changes anything. One that raises
leaves the SDK as it was. A program finds out which did, and why, in `plumb_tuning.skipped`.
"""

from __future__ import annotations

from typing import Callable

#: The tunings that are in effect.
active: list[str] = []
#: Those that are not, with the reason.
skipped: dict[str, str] = {}


def attempt(tuning: Callable[..., None], *args: object) -> bool:
    try:
        tuning(*args)
    except Exception as error:
        skipped[tuning.__name__] = repr(error)
        return False
    active.append(tuning.__name__)
    return True


def before_import() -> None:
    """Applies what does not need the SDK."""
    from . import collector

    attempt(collector.collect_seldom)


def before_program(count: Callable[..., None]) -> None:
    """Applies the rest. `count` is told of each request that is sent without a thread."""
    from . import children, outputs, reflection, requests, values

    # Without debug messages to slow the answers down, the SDK's own wait takes far longer.
    if attempt(outputs.wait_in_batches):
        attempt(requests.drop_debug_messages)
    attempt(requests.send_without_threads, count)
    attempt(requests.skip_mock_urns)
    attempt(reflection.remember_types)
    attempt(reflection.remember_stack_traces)
    attempt(reflection.spot_empty_functions)
    attempt(values.pass_scalars)
    attempt(values.decode_directly)
    attempt(values.search_flatly)
    if attempt(outputs.one_future_per_property):
        attempt(children.build_on_demand)
