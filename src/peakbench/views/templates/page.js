// Keeps the reader's choice in the address, and makes everything on the page follow it.
const figures = Object.entries(data.figures).map(
  ([anchor, figure]) => new Figure(byId(anchor), figure, [data.specs[figure.spec]]),
);
if (byId("samples")) figures.push(new SamplesFigure(byId("samples")));
const table = new CaseTable();

function showChoice() {
  table.update();
  for (const figure of figures) figure.follow();
  for (const holder of document.querySelectorAll("#sizes, #parts"))
    holder.hidden = !holder.querySelector("figure:not([hidden])");
  if (!hasMenus) return;
  const { choice, library, answer, rated, index, unmet } = chosen;
  LEVELS.forEach((name, level) => {
    // Sizes and precisions are all those of the workload, so that neither menu hides any.
    const above = LEVELS.slice(0, Math.min(level, 2));
    const offered = data.choices.filter((each) => above.every((one) => each[one] === choice[one]));
    if (name === "size") offered.sort((a, b) => a.order - b.order);
    fill(name, [...new Map(offered.map((each) => [each[name], each.names[name] ?? each[name]]))], choice[name]);
  });
  fill(
    "library",
    Object.keys(choice.answers).map((name) => [name, name ? data.libraries[name] : "All"]),
    library,
  );
  fill(
    "case",
    rated.map((row) => [row, `${deviceOf(row)}: ${codeOf(row)}, ${cell("time_s", row)}`]),
    index,
  );
  byId("unmet").textContent = unmet;
  showAnswer(answer);
  byId("why").hidden = rated.length === 0;
  if (rated.length) showExplanation(index);
  for (const node of document.querySelectorAll("[data-library]"))
    node.hidden = Boolean(library) && node.dataset.library !== library;
  for (const node of document.querySelectorAll(".findings, div.estimates")) {
    const own = ["machine", "workload", "precision"].every((name) => node.dataset[name] === choice[name]);
    node.classList.toggle("chosen", own && (node.dataset.sizes?.split(" ").includes(choice.size) ?? true));
  }
  document.querySelector("p.estimates")?.classList.toggle("chosen", !document.querySelector("div.estimates.chosen"));
  for (const line of document.querySelectorAll(".scope")) narrow(line.parentElement);
}

// Hides the items of a part that have no case in scope, and says so. `whole` shows them all.
function narrow(part, whole = false) {
  let outside = 0;
  for (const item of part.querySelectorAll("[data-cases]")) {
    const cases = JSON.parse(item.dataset.cases);
    const kept = cases.filter(inScope).length;
    if (kept === 0 && !item.parentElement.closest("[data-cases]")) outside += 1;
    item.classList.toggle("outside", kept === 0 && !whole);
    const isPartly = kept > 0 && kept < cases.length && !whole;
    item.querySelector(".kept")?.replaceChildren(isPartly ? `Your choice has ${kept} of them. ` : "");
  }
  const scope = inWords(current(), ["machine", "precision"]);
  const said = whole ? "of the whole run, whatever you chose." : `for ${scope} only, over all workloads and sizes.`;
  const toggle = element("button", {}, whole ? `Show only ${scope}` : `Show ${outside} more from this run`);
  const line = part.querySelector(".scope");
  toggle.onclick = () => {
    narrow(part, !whole);
    line.lastChild.focus();
  };
  line.replaceChildren(`${line.dataset.noun} ${said} `, outside ? toggle : "");
}

function fill(name, options, value) {
  byId(`choose-${name}`).replaceChildren(
    ...options.map(([key, label]) => new Option(label, key, false, key === value)),
  );
}

function address() {
  const { choice, library, answer, index } = chosen;
  const parts = LEVELS.filter((name) => byId(`choose-${name}`)?.parentNode.hidden === false).map((name) => [
    name,
    choice[name],
  ]);
  if (library) parts.push(["library", library]);
  if (index !== answer.best[0]) parts.push(["case", index]);
  return Object.assign(new URL(location), { search: "", hash: new URLSearchParams(parts) }).href;
}

// An address holds a choice, or a case's number, and may name the part of the page to show.
function open(query) {
  const parts = [...new URLSearchParams(query)];
  const wanted = Object.fromEntries(parts);
  const target = parts.map(([name, value]) => !value && byId(name.replace(/^of-/, "ways-"))).find(Boolean);
  const index = wanted.case ? Number(wanted.case) : undefined;
  const section = target?.dataset.section;
  if ([...LEVELS, "library"].some((name) => name in wanted)) choose({ ...wanted, index });
  else if (choiceOf.has(index)) {
    const keepsLibrary = inLibrary(index) && !figures.find((each) => each.node === target)?.compares;
    choose({ ...choiceOf.get(index), library: keepsLibrary ? chosen.library : "", index });
  } else if (section && section !== chosen.choice?.section) choose({ section }, "section");
  else if (!target || !chosen.choice) choose({});
  showChoice();
  const shown = target?.hidden
    ? byId("answer")
    : (target ?? (choiceOf.has(index) && !wanted.workload && byId("answer")));
  if (!shown) return;
  for (let node = shown; node; node = node.parentElement) if (node.matches("details")) node.open = true;
  // A link to a list may be to any item of it.
  if (hasMenus && shown.querySelector(".scope")) narrow(shown, true);
  shown.tabIndex = -1;
  shown.focus({ preventScroll: true });
  shown.scrollIntoView();
  history.replaceState(null, "", `${address()}&${shown.id}`);
}

for (const menu of document.querySelectorAll(".choices select")) {
  menu.onchange = () => {
    const { name, value } = menu;
    const wanted = { ...current(), [name]: name === "index" ? Number(value) : value };
    // Another workload has sizes of its own, so to lose the size is no news.
    const isSized = data.choices.some((each) => each.workload === wanted.workload && each.size === wanted.size);
    choose(isSized ? wanted : { ...wanted, size: "" }, name === "library" ? "size" : name);
    showChoice();
    history.pushState(null, "", address());
  };
}

addEventListener("hashchange", () => open(location.hash.slice(1)));
document.addEventListener("toggle", () => drawStale(), true);

let drawnWidth = document.body.clientWidth;
addEventListener("resize", () => {
  if (drawnWidth === document.body.clientWidth) return;
  drawnWidth = document.body.clientWidth;
  for (const figure of figures) if (figure.view) redraw(figure);
});

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [
    ...document.querySelectorAll(":is(.findings, #overview, #notes, #unmeasured, #method):not([open])"),
  ];
  for (const each of openedForPrint) each.open = true;
});
addEventListener("afterprint", () => {
  for (const each of openedForPrint) each.open = false;
});

document.body.setAttribute("aria-busy", "false");
open(`${location.search.slice(1)}&${location.hash.slice(1)}`);
