//! Resources that a plugin serves. The plugin is depot_plugin.py, run from its source.

use serde_json::json;

use crate::support::{Project, files, is_alive, until};

pub(crate) const PLUGIN: &str = include_str!("depot_plugin.py");

/// Stands in for the plugin's generated SDK.
const SDK: &str = r#"import pulumi

def Box(name, opts=None, **inputs):
    opts = pulumi.ResourceOptions.merge(pulumi.ResourceOptions(version="1.2.0"), opts)
    return pulumi.CustomResource("depot:index:Box", name, {"size": None, "text": None, **inputs}, opts)
"#;

/// A project that uses the plugin, and has not been told where it is.
pub(crate) fn customer(name: &str, program: &str) -> Project {
    let project = Project::python(name, "");
    project.write("depot.py", SDK);
    edit(&project, program);
    project
}

pub(crate) fn project(name: &str, program: &str) -> Project {
    let project = customer(name, program);
    let listed = "plugins: {providers: [{name: depot, path: plugin}]}";
    project.write("Pulumi.yaml", &format!("name: {name}\nruntime: python\n{listed}\n"));
    project.write("plugin/PulumiPlugin.yaml", "runtime: python\n");
    project.write("plugin/__main__.py", PLUGIN);
    project
}

fn edit(project: &Project, program: &str) {
    let lines: Vec<_> = program.lines().map(|it| it.trim_start_matches("        ")).collect();
    let imports = "import pulumi\nfrom pulumi import ResourceOptions\nfrom depot import Box";
    project.write("__main__.py", &format!("{imports}\n{}\n", lines.join("\n")));
}

/// The plugin's writes since the last call.
pub(crate) fn writes(project: &Project) -> Vec<String> {
    let text = fs_err::read_to_string(project.folder.join("writes")).unwrap_or_default();
    project.write("writes", "");
    text.lines().map(str::to_owned).collect()
}

/// Edits the program, runs an update and returns its writes.
#[track_caller]
fn up(project: &Project, program: &str) -> Vec<String> {
    edit(project, program);
    project.plumb("up -f").ok();
    writes(project)
}

fn remove(project: &Project, path: &str) {
    fs_err::remove_file(project.folder.join(path)).unwrap();
}

#[test]
fn a_plugins_resource_is_created_updated_refreshed_and_destroyed() {
    let program = |text: &str| {
        format!(
            "limit = ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(delete='2m'))
        pulumi.export('size', Box('a', limit, text='{text}').size)"
        )
    };
    let project = project("plugin-life", &program("hello"));
    project.plumb("up -y").ok();
    let created = writes(&project);
    let id = created[0].strip_prefix("create ").unwrap();
    assert_eq!((created.len(), id.len()), (1, "a-".len() + 8), "{created:?}");
    assert_eq!(project.plumb("stack output --json").json(), json!({"size": 5}));
    let pid = project.read("pid");
    until("the plugin is gone", || (!is_alive(&pid)).then_some(()));

    project.plumb("up -f --expect-no-changes").ok();
    assert_eq!(up(&project, &program("hi")), [format!("update {id}")]);

    project.write(&format!("boxes/{id}"), "tampered");
    project.plumb("refresh -f --diff").says(&["tampered"]);
    assert_eq!(up(&project, &program("hi")), [format!("update {id}")]);

    remove(&project, "__main__.py");
    project.plumb("destroy -f").says(&["flattening within 120 s", "mind the tape"]);
    assert_eq!(writes(&project), [format!("delete {id}")]);
}

#[test]
fn a_plugin_decides_what_is_replaced_and_in_which_order() {
    let project = project("plugin-replace", "");
    let program = |aisle: &str, label: &str, shape: &str| {
        format!(
            "place = pulumi.ProviderResource('depot', 'place', {{'aisle': '{aisle}'}})
        Box('a', ResourceOptions(provider=place), text='x', label='{label}', shape='{shape}')"
        )
    };
    assert_eq!(up(&project, &program("n", "1", "flat")), ["create n1"]);
    assert_eq!(up(&project, &program("n", "2", "flat")), ["create n2", "delete n1"]);
    assert_eq!(up(&project, &program("n", "2", "tall")), ["delete n2", "create n2"]);
    assert_eq!(up(&project, &program("s", "2", "tall")), ["create s2", "delete n2"]);
}

#[test]
fn a_preview_asks_nothing_of_a_plugin_whose_settings_are_unknown() {
    let project = project(
        "plugin-unknown",
        "first = Box('first', text='x', label='n')
        place = pulumi.ProviderResource('depot', 'place', {'aisle': first.id})
        Box('second', ResourceOptions(provider=place), text='x', label='2')",
    );
    project.plumb("up -y").ok();
    assert_eq!(writes(&project), ["create n", "create n2"]);
}

#[test]
fn a_plugins_objects_can_be_read_and_imported_and_its_functions_called() {
    let project = project(
        "plugin-read",
        "pulumi.export('read', Box('seen', ResourceOptions(id='theirs')).text)
        Box('taken', ResourceOptions(import_='spare'), label='spare', text='empty')
        shout = lambda word: pulumi.runtime.invoke('depot:index:shout', {'word': word}).value
        pulumi.export('word', shout('hey')['word'])
        try: shout('?')
        except Exception as error: pulumi.export('caught', 'no such word' in str(error))",
    );
    project.write("boxes/theirs", "full");
    project.write("boxes/spare", "empty");
    project.plumb("up -f").ok();
    let outputs = project.plumb("stack output --json").json();
    assert_eq!(outputs, json!({"read": "full", "word": "HEY", "caught": true}));
    project.plumb("destroy -f").ok();
    assert_eq!(writes(&project), ["delete spare"]);
}

#[test]
fn a_write_that_fails_halfway_is_recorded_and_tried_again() {
    let project = project("plugin-partial", "Box('a', label='a')");
    project.plumb("up -f").fails(&["the depot plugin rejects the inputs", "`text`: is required"]);

    edit(&project, "Box('a', label='a', text='x')");
    project.write("stumble", "");
    project.plumb("up -f").fails(&["cannot create it", "the box is ajar", "no lid"]);
    remove(&project, "stumble");
    project.plumb("up -f").ok();
    project.plumb("up -f --expect-no-changes").ok();
    assert_eq!(writes(&project), ["create a", "update a"]);
}

#[test]
fn a_plugin_that_crashes_is_an_error_with_its_last_output() {
    let project = project("plugin-crash", "Box('a', label='a', text='x')");
    project.write("crash", "");
    let said = project.plumb("up -f").fails(&["the depot plugin crashed (exit status: 7)"]);
    assert!(said.split_once("Its last output:").unwrap().1.contains("the roof fell in"), "{said}");

    remove(&project, "crash");
    project.plumb("up -f").says(&["Check whether the object exists"]);
    assert_eq!(writes(&project), ["create a", "create a"]);
}

#[test]
fn a_remote_component_has_children_outputs_and_methods() {
    let project = project(
        "plugin-component",
        "inputs = {'text': pulumi.Output.secret('hush-hush'), 'top': None, 'size': None}
        shelf = pulumi.ComponentResource('depot:index:Shelf', 'left', inputs, remote=True)
        Box('note', label='note', text=shelf.top)
        arguments = {'__self__': shelf, 'prefix': 'this is '}
        pulumi.export('sign', pulumi.runtime.call('depot:index:Shelf/sign', arguments, shelf)['sign'])",
    );
    let said = project.plumb("up -y --diff").says(&["left-top"]);
    assert!(!said.contains("hush-hush"), "{said}");
    assert_eq!(writes(&project), ["create left-top", "create note"]);
    assert_eq!(
        [project.read("boxes/left-top"), project.read("boxes/note")],
        ["hush-hush", "left-top"]
    );
    assert_eq!(project.plumb("stack output --json").json(), json!({"sign": "this is left"}));

    project.plumb("up -f --expect-no-changes").ok();
    project.plumb("destroy -f").ok();
    assert_eq!(writes(&project), ["delete note", "delete left-top"]);
    assert!(files(&project.folder.join("boxes")).is_empty());
}

#[test]
fn a_parameterized_package_is_served_by_its_base_plugin() {
    let project = project(
        "plugin-parameter",
        "import asyncio
        from pulumi.runtime.settings import register_package
        package = asyncio.ensure_future(register_package('depot', '1.2.0', '', 'cold', '2.0.0', 'aWNlLQ=='))
        pulumi.CustomResource('cold:index:Box', 'a', {'label': 'a', 'text': 'x'}, package_ref=package)",
    );
    project.plumb("up -f").ok();
    project.plumb("destroy -f").ok();
    assert_eq!(writes(&project), ["create ice-a", "delete ice-a"]);
}

#[test]
fn a_rehearsal_runs_a_plugin_only_while_it_is_allowed() {
    let project = project("plugin-rehearsal", "Box('a', label='a', text='x')");
    let allow = "config set --path plumb:sandboxPlugins[0] depot";
    project.up().fails(&["the `depot` provider cannot be rehearsed", "plumb:sandboxPlugins[0]"]);
    assert!(!project.folder.join("pid").exists(), "the plugin was started");

    project.plumb(allow).ok();
    project.up().ok();
    project.plumb("config rm plumb:sandboxPlugins").ok();
    project.destroy().fails(&["cannot be rehearsed"]);
    assert_eq!(writes(&project), ["create a"]);
}

#[test]
fn a_target_is_not_made_without_the_output_of_one_that_is_left_out() {
    let project = project("left-out", "a = Box('a', text='x')\nBox('b', text=a.text)");
    project.plumb("up -f --target **::b").fails(&["Box::a`, which does not exist"]);
    assert_eq!(writes(&project), [""; 0]);
}

#[test]
fn an_input_that_becomes_secret_makes_its_output_secret() {
    let program = |text| format!("pulumi.export('text', Box('a', text={text}).text)");
    let project = project("turned-secret", "");
    up(&project, &program("'hunter2'"));
    assert_eq!(up(&project, &program("pulumi.Output.secret('hunter2')")), [""; 0]);
    assert_eq!(project.plumb("stack output --json").json(), json!({"text": "[secret]"}));
}

#[test]
fn a_saved_plan_holds_a_plugins_resources_and_a_rollback_only_lists_them() {
    let project = project("depot-rolled", "Box('a', text='1')");
    project.plumb("up -f").ok();
    edit(&project, "Box('a', text='2')\nBox('c', text=Box('b', text='1').id)");
    project.plumb("preview --save-plan plan.json").ok();
    project.plumb("up -f --plan plan.json").ok();
    writes(&project);
    project.plumb("rollback -y").says(&["only Kubernetes objects are rolled back"]);
    project.plumb("up -y --expect-no-changes").ok();
    assert_eq!(writes(&project), [""; 0]);
}
