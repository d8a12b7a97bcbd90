// Narrows the list of resources, by a text or by a box of the graph.
/* global document */
"use strict";

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
const [list, chosen, count] = ["#rows", "#chosen", "#count"].flatMap(all);
const filter = /** @type {HTMLInputElement} */ (all("#filter")[0]);
const rows = all("#rows details").map((row) => ({ row, text: row.textContent.toLowerCase() }));
const edges = all("#graph path");

function narrow() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const box = chosen.hidden ? undefined : chosen.dataset.box;
  for (const { row, text } of rows) {
    const isInBox = box === undefined || row.dataset.box === box;
    row.hidden = !(isInBox && words.every((word) => text.includes(word)));
  }
  const isNarrowed = list.classList.toggle("narrowed", words.length > 0 || box !== undefined);
  const shown = rows.filter(({ row }) => !row.hidden).length;
  count.textContent = isNarrowed ? `${shown} of ${rows.length}` : "";
}

/** @param {HTMLElement} box */
function choose(box) {
  chosen.textContent = `${box.querySelector("title")?.textContent} ×`;
  chosen.dataset.box = box.dataset.box;
  chosen.hidden = false;
  filter.value = "";
  narrow();
  all("#plan")[0].scrollIntoView();
}

/** @param {string | undefined} box */
function light(box) {
  for (const edge of edges) {
    edge.classList.toggle("lit", box === edge.dataset.from || box === edge.dataset.to);
  }
}

filter.hidden = false;
filter.addEventListener("input", narrow);
chosen.addEventListener("click", () => {
  chosen.hidden = true;
  narrow();
});
for (const box of all("#graph g")) {
  box.addEventListener("click", () => choose(box));
  box.addEventListener("keydown", (event) => event.key === "Enter" && choose(box));
  box.addEventListener("pointerenter", () => light(box.dataset.box));
  box.addEventListener("pointerleave", () => light(undefined));
}
