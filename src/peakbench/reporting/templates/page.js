// Joins the filters, the links and the table to the figures.
const figures = new Map();
for (const [anchor, figure] of Object.entries(data.figures)) {
  figures.set(anchor, new Figure(document.getElementById(anchor), figure, [data.specs[figure.spec]]));
}
if (data.samples.some(Boolean)) figures.set("samples", new SamplesFigure(document.getElementById("samples")));
const table = new CaseTable(chooseCase);
const menus = document.querySelectorAll("[data-filter]");

function chooseCase(index) {
  const samples = figures.get("samples");
  if (samples.showCase(index)) samples.node.scrollIntoView({ block: "nearest" });
}

function applyFilters() {
  filters.clear();
  for (const menu of menus) if (menu.value) filters.set(menu.dataset.filter, menu.value);
  for (const node of document.querySelectorAll("[data-place]")) {
    const excluded = (name) => filters.has(name) && filters.get(name) !== node.dataset[name];
    node.hidden = excluded("place") || excluded("precision");
  }
  for (const figure of figures.values()) figure.applyFilters();
  for (const holder of document.querySelectorAll("[data-holder]")) {
    const first = holder.querySelector("[data-place]:not([hidden]), figure:not([hidden])");
    holder.hidden = !first;
    if (first?.matches("details")) first.open = true;
    if (holder.matches("details")) holder.open = filters.has("place") || filters.has("precision");
  }
  table.update();
}

for (const menu of menus) menu.onchange = applyFilters;

document.addEventListener("click", ({ target }) => {
  const link = target.closest?.("a[href^='#']");
  const node = link && document.getElementById(link.hash.slice(1));
  if (node?.matches("details")) node.open = true;
  if (link?.dataset.search) {
    table.search.value = link.dataset.search;
    table.update();
  }
  if (link?.dataset.case && !figures.get(node.id).showCase(Number(link.dataset.case))) {
    for (const menu of menus) menu.value = "";
    applyFilters();
    figures.get(node.id).showCase(Number(link.dataset.case));
  }
});

let drawnWidth = document.body.clientWidth;
addEventListener("resize", () => {
  if (drawnWidth === document.body.clientWidth) return;
  drawnWidth = document.body.clientWidth;
  figures.forEach(redraw);
});

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open]):not(#sources *)")];
  for (const each of openedForPrint) each.open = true;
});
addEventListener("afterprint", () => {
  for (const each of openedForPrint) each.open = false;
});

document.body.setAttribute("aria-busy", "false");
applyFilters();
