//! Dynamic providers: resources whose provider is code in the program.

use serde_json::json;

use crate::{
    plugins::writes,
    support::{Project, until},
};

#[test]
fn a_python_dynamic_resource_keeps_its_secret_and_needs_no_program_to_go() {
    let program = |text: &str| {
        format!(
            r#"
            from pulumi import dynamic
            class Notes(dynamic.ResourceProvider):
                def configure(self, request):
                    self.author = request.config.require("author")
                def note(self, verb):
                    with open("writes", "a") as file:
                        print(verb, "by", self.author, file=file)
                def create(self, props):
                    self.note("create")
                    return dynamic.CreateResult("note", props)
                def update(self, id, olds, news):
                    self.note("update")
                    return dynamic.UpdateResult(news)
                def delete(self, id, props):
                    self.note("delete")
            class Note(dynamic.Resource): pass
            note = Note(Notes(), "note", {{"text": pulumi.Output.secret("{text}")}})
            pulumi.export("text", note.text)
            "#
        )
    };
    let project = Project::python("dynamic-python", &program("first-draft"));
    project.plumb("config set author me --secret").ok();
    project.plumb("up -y").ok();
    assert_eq!(project.plumb("stack output --json").json(), json!({"text": "[secret]"}));
    project.plumb("up -f --expect-no-changes").ok();
    project.edit(&program("second-draft"));
    let said = project.plumb("up -y --diff").ok();
    assert!(!said.contains("-draft"), "{said}");

    fs_err::remove_file(project.folder.join("__main__.py")).unwrap();
    project.plumb("refresh -f --expect-no-changes").ok();
    project.plumb("destroy -f").ok();
    assert_eq!(writes(&project), ["create by me", "update by me", "delete by me"]);
}

#[test]
fn a_node_dynamic_resource_is_created_replaced_and_destroyed() {
    let project = Project::node("dynamic-node");
    let edit = |id: &str| {
        let program = r#"const pulumi = require("@pulumi/pulumi");
            const note = (text) => require("fs").appendFileSync("writes", `${text}\n`);
            const notes = {
                async configure({ config }) { this.author = config.require("author"); },
                async diff(_, olds, news) {
                    return { changes: olds.key !== news.key, replaces: ["key"] };
                },
                async create({ key }) {
                    note(`create ${key} by ${this.author}`);
                    return { id: key, outs: { key } };
                },
                async delete(id) { note(`delete ${id} by ${this.author}`); },
            };
            new pulumi.dynamic.Resource(notes, "note", { key: "KEY" });"#;
        project.write("index.js", &program.replace("KEY", id));
    };
    project.plumb("config set author me").ok();
    edit("a");
    project.plumb("up -y").ok();
    edit("b");
    project.plumb("up -f").ok();
    project.plumb("destroy -f").ok();
    let expected = ["create a by me", "create b by me", "delete a by me", "delete b by me"];
    assert_eq!(writes(&project), expected);
}

#[test]
fn a_deployment_is_untouched_until_its_image_is_built_and_if_that_fails() {
    let program = |tag: &str| {
        format!(
            r#"
            from pulumi import dynamic
            class Builder(dynamic.ResourceProvider):
                def create(self, props):
                    return dynamic.CreateResult("image", {{"image": "shop:" + props["tag"]}})
                def update(self, id, olds, news):
                    open("building", "w").close()
                    while not os.path.exists("verdict"):
                        time.sleep(0.02)
                    if not os.path.exists("fixed"):
                        raise RuntimeError("the build broke")
                    return dynamic.UpdateResult({{"image": "shop:" + news["tag"]}})
            class Image(dynamic.Resource): pass
            build = Image(Builder(), "build", {{"tag": "{tag}", "image": None}})
            spec = pods()
            spec["template"]["spec"]["containers"][0]["image"] = build.image
            Deployment("web", metadata=named("web"), spec=spec)
            ConfigMap("beside", metadata=named("beside"), data={{"tag": "{tag}"}})
            "#
        )
    };
    let project = Project::python("dynamic-build", &program("1"));
    let image = || {
        let deployment = project.live("deployments", "web").unwrap();
        deployment["spec"]["template"]["spec"]["containers"][0]["image"].clone()
    };
    project.plumb("config set --path plumb:sandboxPlugins[0] pulumi-python").ok();
    project.up().ok();
    project.audit();

    project.edit(&program("2"));
    let running = project.start("up --sandbox -f");
    until("the build is under way, and what does not need it is done", || {
        let is_done = project.live("configmaps", "beside")?["data"]["tag"] == "2";
        (is_done && project.folder.join("building").exists()).then_some(())
    });
    assert_eq!(image(), "shop:1");
    project.write("verdict", "");
    running.wait().fails(&["the build broke"]);
    let touched = project.writes();
    assert!(touched.iter().all(|write| write.ends_with("configmaps")), "{touched:?}");

    project.write("fixed", "");
    project.up().ok();
    assert_eq!(image(), "shop:2");
}
