// Usage: browse.cjs CHROMIUM page|mermaid FILE. Prints what a person would see there, as JSON.
/* global document, mermaid */
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [executablePath, task, file] = process.argv.slice(2);

async function open(browser, mishaps, javaScriptEnabled) {
  const page = await browser.newPage({ javaScriptEnabled });
  const address = pathToFileURL(file).href;
  page.setDefaultTimeout(0);
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (message) => mishaps.push(message.text()));
  page.on("dialog", (dialog) => mishaps.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => request.url() === address || mishaps.push(request.url()));
  await page.goto(address);
  return page;
}

async function rows(page) {
  const texts = await page.locator("#rows summary:visible").allTextContents();
  return texts.map((text) => text.replace(/\s+/g, " ").trim());
}

const tasks = {
  async page(browser) {
    const mishaps = [];
    const page = await open(browser, mishaps, true);
    const atFirst = await rows(page);
    await page.getByLabel("Show unchanged").check();
    const withUnchanged = (await rows(page)).length;
    await page.getByLabel("Show unchanged").uncheck();
    await page.getByLabel("Filter").fill("CREATE item-417");
    const found = await rows(page);
    await page.locator("#graph g", { hasText: "onerror" }).click();
    return {
      shown: atFirst.length,
      first: atFirst[0],
      withUnchanged,
      found,
      chosen: await rows(page),
      boxes: await page.locator("#graph g").count(),
      hasCriticalPath: (await page.locator("#timeline .critical").count()) > 0,
      withoutScript: (await rows(await open(browser, mishaps, false))).length,
      mishaps,
    };
  },

  async mermaid(browser) {
    const page = await browser.newPage();
    await page.addScriptTag({ path: require.resolve("mermaid/dist/mermaid.min.js") });
    return page.evaluate(async (text) => {
      document.body.innerHTML = (await mermaid.render("graph", text)).svg;
      const labels = [...document.querySelectorAll(".node .nodeLabel")];
      return {
        labels: labels.map((label) => label.innerText.replaceAll("\u2060", "").trim().split("\n")),
        edges: document.querySelectorAll(".flowchart-link").length,
      };
    }, fs.readFileSync(file, "utf8"));
  },
};

(async () => {
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic", "--disable-gpu"];
  const browser = await chromium.launch({ executablePath, args, timeout: 0 });
  try {
    console.log(JSON.stringify(await tasks[task](browser)));
  } finally {
    await browser.close();
  }
})();
