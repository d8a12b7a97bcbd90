//! The launchers' tunings of the SDKs: they apply, change nothing, and give way to another SDK.

use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::{Project, files, python_environment};

const PYTHON: &str = r#"
    import atexit
    from pulumi_kubernetes.meta.v1 import ObjectMetaArgs
    from pulumi_kubernetes.yaml.v2 import ConfigGroup

    tuning = sys.modules.get("plumb_tuning")
    print("tuned:", len(tuning.active) if tuning else 0, "skipped:", len(tuning.skipped) if tuning else 0)

    def group(name, **options):
        objs = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": named(name), "data": {"k": name}}]
        return ConfigGroup(name, objs=objs, opts=ResourceOptions(**options))

    parent = pulumi.ComponentResource("test:index:Parent", "parent")
    first = ConfigMap("first", metadata=ObjectMetaArgs(**named("first")), immutable=False,
                      data={"snake_key": "", "none": None}, opts=ResourceOptions(parent=parent))
    secret = Secret("secret", metadata=named("secret"), string_data={"k": pulumi.Output.secret("hush")})
    web = Deployment("web", metadata=named("web"), spec=pods(replicas=0, annotations={"uid": first.metadata.uid}))
    unread, early, late = group("unread"), group("early", depends_on=[parent]), group("late")
    ConfigMap("after", metadata=named("after"), data={"k": secret.data["k"]}, opts=ResourceOptions(depends_on=[unread]))
    late.urn.apply(lambda _: ConfigMap("inner", metadata=named("inner")))

    def data(children):
        return [[type(it).__name__, it.data] for it in children]

    pulumi.export("early", early.resources.apply(data))
    pulumi.export("late", late.urn.apply(lambda _: late.resources.apply(data)))
    pulumi.export("spec", web.spec.apply(lambda it: [type(it).__name__, repr(it.replicas), it.selector]))
    pulumi.export("values", [first.data, first.immutable, first.binary_data, first.metadata.uid, secret.data])
    if "FAIL" in os.environ:
        late.urn.apply(lambda _: late.resources[0].data.apply(lambda it: it["absent"]))

    # Only the collector can close these files.
    notes = [open("notes", "w")]
    notes.append(notes)
    atexit.register(notes[0].write, "at exit")
    unclosed = open("unclosed", "w")
    unclosed.write("at once")"#;

const NODE: &str = r#"
const pulumi = require("@pulumi/pulumi");
const k8s = require("@pulumi/kubernetes");
const { ConfigMap, Secret } = k8s.core.v1;

const { active = [], skipped = {} } = globalThis[Symbol.for("plumb.tuning")] ?? {};
console.log(`tuned: ${active.length} skipped: ${Object.keys(skipped).length}`);

const named = (name) => ({ name: `${pulumi.getProject()}-${name}` });
const group = (name, options) => {
  const objs = [{ apiVersion: "v1", kind: "ConfigMap", metadata: named(name), data: { k: name } }];
  return new k8s.yaml.v2.ConfigGroup(name, { objs }, options);
};

const parent = new pulumi.ComponentResource("test:index:Parent", "parent");
const first = new ConfigMap("first", { metadata: named("first") }, { parent });
const stringData = { k: pulumi.secret("hush") };
const secret = new Secret("secret", { metadata: named("secret"), stringData });
const [unread, early, late] = [group("unread"), group("early", { dependsOn: parent }), group("late")];
const data = { k: secret.data.k, uid: first.metadata.uid };
new ConfigMap("after", { metadata: named("after"), data }, { dependsOn: unread });
late.urn.apply(() => void new ConfigMap("inner", { metadata: named("inner") }));

const describe = (children) => children.map((it) => [it.constructor.name, it.data]);
const afterwards = (use) => late.urn.apply(() => new Promise(setImmediate)).apply(use);
exports.early = early.resources.apply(describe);
exports.late = afterwards(() => late.resources.apply(describe));
exports.values = [first.metadata.uid, secret.data];
exports.imported = import("node:path").then((it) => it.sep);
if (process.env.FAIL) {
  afterwards(() => late.resources[0].data.apply((it) => it.absent.part));
}
"#;

/// Changes the text of each of the SDK's functions, but not what they do.
const NODE_DISGUISE: &str = r#"
const { prototype } = require("node:module");
const compile = prototype._compile;
prototype._compile = function (source, file, ...more) {
  const isSdk = /@pulumi\/pulumi\/(runtime\/)?\w+\.js$/.test(file);
  return compile.call(this, isSdk ? source.replace(/^ +/gm, "$&$&") : source, file, ...more);
};
"#;

fn run(project: &mut Project, tune: bool, arguments: &str) -> String {
    project.set_env("PLUMB_TUNE_SDK", tune.to_string());
    project.plumb(arguments).ok()
}

/// What a preview says, in an order that does not depend on timing.
fn preview(project: &mut Project, tune: bool) -> Vec<String> {
    let text = run(project, tune, "preview --sandbox --diff");
    let lines = text.lines().filter(|it| !it.starts_with("tuned:") && !it.starts_with("Duration:"));
    let mut lines: Vec<_> = lines.map(str::to_owned).collect();
    lines.sort();
    lines
}

fn resources(project: &Project) -> Json {
    project.plumb("stack export --sandbox --show-secrets").json()["deployment"]["resources"].take()
}

/// Leaves the stack deployed, and the tunings on.
fn assert_tuning_changes_nothing(project: &mut Project, count: usize) {
    assert_eq!(preview(project, true), preview(project, false));
    assert!(run(project, false, "up --sandbox -f").contains("tuned: 0 skipped: 0"));
    let stock = resources(project);
    assert_eq!(project.outputs()["late"], json!([["ConfigMap", {"k": "late"}]]));

    let text = run(project, true, "up --sandbox -f --expect-no-changes");
    assert!(text.contains(&format!("tuned: {count} skipped: 0")), "{text}");
    assert_eq!(resources(project), stock);
}

#[test]
fn python_is_tuned_to_no_other_effect_and_an_unknown_sdk_is_left_alone() {
    let mut project = Project::python("tuned-python", PYTHON);
    assert_tuning_changes_nothing(&mut project, 13);
    assert_eq!([project.read("notes"), project.read("unclosed")], ["at exit", "at once"]);

    let other = project.folder.join("other");
    let mut copy = Command::new("sh");
    copy.args(["-c", r#"mkdir "$1" && cp -a "$0"/lib/*/site-packages/pulumi "$1""#]);
    assert!(copy.arg(python_environment()).arg(&other).status().unwrap().success());
    let changed = ["_types.py", "_utils.py", "resource.py", "rpc.py"];
    for file in files(&other).iter().filter(|file| changed.iter().any(|it| file.ends_with(it))) {
        fs_err::write(file, fs_err::read_to_string(file).unwrap().replace("\n    ", "\n        "))
            .unwrap();
    }
    project.set_env("PYTHONPATH", other);
    project.plumb("up --sandbox -f --expect-no-changes").says(&["tuned: 3 skipped: 9"]);

    project.set_env("PYTHONPATH", "");
    project.set_env("FAIL", "");
    let text = project.up().fails(&["in <lambda>", "KeyError: 'absent'"]);
    assert!(!text.contains("plumb_tuning"), "{text}");
}

#[test]
fn node_is_tuned_to_no_other_effect_and_an_unknown_sdk_is_left_alone() {
    let mut project = Project::node("tuned-node");
    project.write("index.js", NODE);
    assert_tuning_changes_nothing(&mut project, 6);

    project.write("disguise.cjs", NODE_DISGUISE);
    project.set_env("NODE_OPTIONS", "--require ./disguise.cjs");
    project.plumb("up --sandbox -f --expect-no-changes").says(&["tuned: 1 skipped: 4"]);

    project.set_env("NODE_OPTIONS", "");
    project.set_env("FAIL", "1");
    let text = project.up().fails(&["reading 'part'"]);
    assert!(!text.contains("node_tuning"), "{text}");
}
