//! Hooks: the program's own functions, which run around a resource's steps.

use crate::support::Project;

/// Makes `hooks`, which writes a line to `hooks.log` at each moment.
const PYTHON_HOOKS: &str = r#"
def hook(moment):
    def note(args):
        values = [it and it["data"]["v"] for it in (args.old_outputs, args.new_inputs)]
        with open("hooks.log", "a") as log:
            print(moment, args.name, *[it or "-" for it in values], file=log)
    return [pulumi.ResourceHook(moment, note)]

moments = [f"{when}_{op}" for when in ("before", "after") for op in ("create", "update", "delete")]
hooks = ResourceOptions(hooks=pulumi.ResourceHookBinding(**{it: hook(it) for it in moments}))
"#;

const NODE_HOOKS: &str = r#"
const pulumi = require("@pulumi/pulumi"), k8s = require("@pulumi/kubernetes");
const bye = new pulumi.ResourceHook("bye", (args) => console.log(`farewell to ${args.name}`));
const make = (name, data) => new k8s.core.v1.ConfigMap(name,
    { metadata: { name: `${pulumi.getProject()}-${name}` }, data }, { hooks: { afterDelete: [bye] } });
"#;

/// The lines logged since the last call.
fn logged(project: &Project) -> Vec<String> {
    let lines = project.read("hooks.log").lines().map(str::to_owned).collect();
    project.write("hooks.log", "");
    lines
}

#[test]
fn python_hooks_run_around_each_write_and_only_a_complete_program_deletes() {
    let project = Project::python("python-hooks", "");
    let edit = |rest: &str| project.edit(&format!("{PYTHON_HOOKS}{rest}"));
    let declare =
        |v| edit(&format!("ConfigMap('a', hooks, metadata=named('a'), data={{'v': '{v}'}})"));
    declare(1);
    project.plumb("up --sandbox -y").ok();
    assert_eq!(logged(&project), ["before_create a - 1", "after_create a - 1"]);
    declare(2);
    project.up().ok();
    assert_eq!(logged(&project), ["before_update a 1 2", "after_update a 1 2"]);
    project.assert_settled();

    let late_exit = "pulumi.Output.from_input(1).apply(lambda _: sys.exit(0))";
    for (end, phrase) in [("sys.exit(0)", "early"), (late_exit, "early"), ("1 / 0", "Division")] {
        edit(end);
        project.up().fails(&[phrase]);
        assert_eq!((project.writes(), logged(&project)), (vec![], vec![]), "{end}");
    }
    edit("");
    project.up().ok();
    assert_eq!(logged(&project), ["before_delete a 2 -", "after_delete a 2 -"]);
    assert_eq!(project.writes(), ["delete configmaps"]);
}

#[test]
fn node_delete_hooks_run_and_only_a_complete_program_deletes() {
    let project = Project::node("node-hooks");
    let edit = |rest: &str| project.write("index.js", &format!("{NODE_HOOKS}{rest}"));
    edit("make('a');");
    project.up().ok();
    project.audit();
    for (end, phrase) in [
        ("make('a', new Promise(() => {}));", "early"),
        ("process.on('beforeExit', () => process.exit(0));", "early"),
        ("throw new Error('no luck');", "no luck"),
    ] {
        edit(end);
        project.up().fails(&[phrase]);
        assert_eq!(project.writes(), [""; 0], "{end}");
    }
    edit("");
    project.up().says(&["farewell to a"]);
    assert_eq!(project.live("configmaps", "a"), None);
}

#[test]
fn a_destroy_needs_the_program_to_run_delete_hooks() {
    let project = Project::node("destroy-hooks");
    project.write("index.js", &format!("{NODE_HOOKS}make('a');"));
    project.up().ok();
    project.destroy().fails(&["the hook `bye`", "--run-program"]);
    assert!(project.live("configmaps", "a").is_some());
    project.plumb("destroy --sandbox -y --run-program").says(&["farewell to a"]);
    assert_eq!(project.live("configmaps", "a"), None);
}

#[test]
fn a_hook_that_fails_stops_the_write() {
    let program = r#"
        def veto(args):
            raise Exception("not on a Friday")
        hooks = pulumi.ResourceHookBinding(before_create=[veto])
        ConfigMap("a", opts=ResourceOptions(hooks=hooks))"#;
    let project = Project::python("hook-veto", program);
    project.up().fails(&["not on a Friday"]);
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn an_error_hook_is_told_each_failure_and_may_ask_for_another_try() {
    let program = r#"
        def again(args):
            print(f"{args.failed_operation} of {args.name} failed {len(args.errors)} times")
            return len(args.errors) < 2
        hooks = pulumi.ResourceHookBinding(on_error=[pulumi.ErrorHook("again", again)])
        ConfigMap("a", data={"no spaces": ""}, opts=ResourceOptions(hooks=hooks))"#;
    let phrases = ["create of a failed 1 times", "create of a failed 2 times", "no spaces"];
    let text = Project::python("error-hook", program).up().fails(&phrases);
    assert!(!text.contains("3 times"), "{text}");
}
