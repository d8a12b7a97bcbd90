"""Drives plumb through Python's Automation API. A failed assertion fails the test."""

import json
from collections.abc import Callable
from pathlib import Path

import pulumi
from pulumi import automation as auto
from pulumi_kubernetes.core.v1 import ConfigMap


def raises(kind: type[Exception], call: Callable[[], object]) -> str:
    """The text of the error that `call` raises, which must be of exactly this kind."""
    try:
        call()
    except auto.CommandError as error:
        if type(error) is not kind:
            raise
        return str(error)
    raise AssertionError(f"no {kind.__name__} was raised")


def program() -> None:
    config = pulumi.Config()
    token = config.require_secret("token")
    made = ConfigMap("map", data={"colour": config.require("colour"), "token": token})
    pulumi.export("id", made.id)
    pulumi.export("token", token)


def broken() -> None:
    raise ValueError("out of cheese")


def inline() -> None:
    options = auto.LocalWorkspaceOptions(env_vars={"PULUMI_CONFIG_PASSPHRASE": "open sesame"})
    stack = auto.create_or_select_stack("inline", "auto-python", program, opts=options)
    workspace = stack.workspace
    raises(auto.StackAlreadyExistsError, lambda: workspace.create_stack("inline"))
    raises(auto.StackNotFoundError, lambda: workspace.select_stack("absent"))
    workspace.install_plugin("kubernetes", "v4.34.2")
    stack.set_config("colour", auto.ConfigValue("red"))
    stack.set_all_config({"token": auto.ConfigValue("hunter2", secret=True)})
    assert stack.get_all_config()["auto-python:token"].value == "hunter2"
    assert stack.preview(log_verbosity=3, debug=True, plan="plan.json").change_summary == {
        "create": 2
    }

    events: list[auto.EngineEvent] = []
    up = stack.up(on_event=events.append, message="first", plan="plan.json")
    assert (up.outputs["token"].value, up.outputs["token"].secret) == ("hunter2", True)
    assert (up.summary.result, up.summary.message) == ("succeeded", "first")
    assert up.summary.resource_changes == {"create": 2}
    assert [event.sequence for event in events] == list(range(len(events)))
    assert events[0].prelude_event and events[-2].summary_event and events[-1].cancel_event
    done = [it.res_outputs_event.metadata for it in events if it.res_outputs_event]
    assert [it.type.split(":")[-1] for it in done] == ["ConfigMap", "Stack"]
    assert done[0].new and done[0].new.id == up.outputs["id"].value
    assert "hunter2" not in repr(events) + up.stdout + up.stderr

    assert stack.refresh(expect_no_changes=True).summary.kind == "refresh"
    assert "cheese" in raises(auto.InlineSourceRuntimeError, lambda: stack.up(program=broken))
    assert [it.result for it in stack.history()] == ["failed", "succeeded", "succeeded"]
    stack.import_stack(stack.export_stack())
    assert stack.outputs()["token"].secret
    assert stack.preview_destroy().change_summary == {"delete": 2}
    assert stack.destroy(remove=True).summary.resource_changes == {"delete": 2}
    assert workspace.who_am_i().user and workspace.stack() is None


def local() -> None:
    stack = auto.create_or_select_stack("local", work_dir=".")
    main = Path("__main__.py")
    main.write_text("from prelude import *\npulumi.export('id', ConfigMap('kept').id)")
    lines: list[str] = []
    kept = stack.up(on_output=lines.append).outputs["id"].value
    assert any("created" in line and "kept" in line for line in lines)

    other = auto.create_stack("importer", work_dir=".")
    wanted: auto._stack.ImportResource
    wanted = {"type": "kubernetes:core/v1:ConfigMap", "name": "kept", "id": kept}
    imported = other.import_resources(resources=[wanted], protect=False)
    assert json.loads(imported.generated_code)[0]["inputs"]["metadata"]["name"] in kept

    main.write_text("raise ValueError('out of cheese')")
    assert "cheese" in raises(auto.RuntimeError, stack.up)

    refusals: list[str] = []

    def interfere(line: str) -> None:
        if line == "asleep":
            refusals.append(raises(auto.ConcurrentUpdateError, stack.refresh))
            stack.cancel()

    main.write_text("import time\nprint('asleep', flush=True)\ntime.sleep(9999)")
    assert "interrupted" in raises(auto.CommandError, lambda: stack.up(on_output=interfere))
    assert refusals
    assert stack.destroy().summary.result == "succeeded"


inline()
local()
print("the script has ended")
