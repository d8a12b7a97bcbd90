// Drives plumb through Node's Automation API. A failed assertion fails the test.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const pulumi = require("@pulumi/pulumi");
const auto = require("@pulumi/pulumi/automation");
const { ConfigMap } = require("@pulumi/kubernetes/core/v1");

async function program() {
  const token = new pulumi.Config().requireSecret("token");
  return { token, id: new ConfigMap("map", { data: { token } }).id };
}

async function inline() {
  const args = { stackName: "inline", projectName: "auto-node", program };
  await assert.rejects(auto.LocalWorkspace.selectStack(args), auto.StackNotFoundError);
  const stack = await auto.LocalWorkspace.createOrSelectStack(args);
  await assert.rejects(stack.workspace.createStack("inline"), auto.StackAlreadyExistsError);
  await stack.setConfig("token", { value: "hunter2", secret: true });
  assert.deepEqual((await stack.preview({ color: "raw" })).changeSummary, { create: 2 });

  const events = [];
  const up = await stack.up({ onEvent: (event) => events.push(event), userAgent: "tests" });
  assert.deepEqual(up.outputs.token, { value: "hunter2", secret: true });
  assert.equal(up.summary.environment["exec.agent"], "tests");
  assert.deepEqual(events.find((it) => it.summaryEvent).summaryEvent.resourceChanges, { create: 2 });
  assert.ok(events.at(-1).cancelEvent && !JSON.stringify(events).includes("hunter2"));

  const contend = async () => {
    await assert.rejects(stack.refresh(), auto.ConcurrentUpdateError);
    return program();
  };
  assert.deepEqual((await stack.up({ program: contend })).summary.resourceChanges, { same: 2 });
  const broken = async () => {
    throw new Error("out of cheese");
  };
  await assert.rejects(stack.up({ program: broken }), /out of cheese/);
  assert.deepEqual((await stack.destroy({ remove: true })).summary.resourceChanges, { delete: 2 });
}

async function local() {
  fs.writeFileSync("index.js", "exports.answer = 42;");
  const stack = await auto.LocalWorkspace.createOrSelectStack({ stackName: "local", workDir: "." });
  assert.equal((await stack.up()).outputs.answer.value, 42);
  assert.deepEqual((await stack.previewRefresh()).changeSummary, { same: 1 });
  fs.writeFileSync("index.js", "throw new Error('out of cheese');");
  await assert.rejects(stack.preview(), /out of cheese/);
  assert.equal((await stack.destroy()).summary.result, "succeeded");
}

inline()
  .then(local)
  .then(() => console.log("the script has ended"));
