// Shows the chosen answer, one case's explanation, and the code to write instead.
const [FIRST_LINES, MOST_LINES] = [14, 26];
const SOURCES = {
  counted: "Read from a trace, a counter or an experiment",
  inferred: "Worked out from sizes and times",
};
const text = (number) => data.texts[number ?? 0];
const program = (paragraphs) => paragraphs.map(text).join("\n\n");
const classed = (tag, className, ...children) => element(tag, { className }, ...children);
const paragraph = (number, className = "") => classed("p", className, text(number));
const codeOf = (index) => text(data.cases[index].code);
const deviceOf = (index) => cell("device", index).toUpperCase();

function showAnswer({ said: [verdict, ...lines], doubts, best, alternatives }) {
  byId("said").replaceChildren(
    element("h2", {}, element("small", {}, `${inWords(current())}: `), text(verdict)),
    ...lines.map((line) => paragraph(line)),
    ...doubts.map((line) => paragraph(line, "doubt")),
  );
  byId("best").replaceChildren(...best.map(bestOn));
  // Why a ratio is unclear is said once, below the first part that has one.
  const isUnclear = (line) => text(line).includes(data.unclear);
  byId("unclear").hidden = ![verdict, ...lines].some(isUnclear);
  byId("unclear-gain").hidden = !byId("unclear").hidden || !alternatives.some((each) => isUnclear(each.text));
  byId("instead").hidden = alternatives.length === 0;
  byId("instead").firstElementChild.textContent = alternatives.some((each) => each.faster)
    ? "What to write instead"
    : "The fastest code";
  byId("alternatives").replaceChildren(...alternatives.map(alternative));
}

function bestOn(index) {
  const { rate, hardware, percent, share, peak, why, notes = [] } = data.cases[index];
  const filled = `width:${Math.min(100, percent)}%;background:${colours.get(cell("library", index))}`;
  return element(
    "div",
    {},
    classed(
      "p",
      "muted",
      `Fastest on the ${deviceOf(index)}`,
      chosen.library ? ` in ${data.libraries[chosen.library]}` : "",
      severalMachines ? ` (${text(hardware)})` : "",
    ),
    element("h3", {}, codeOf(index)),
    element("p", {}, classed("b", "time", cell("time_s", index)), " ", classed("span", "muted", rate)),
    ...(share
      ? [
          classed("div", "meter", element("i", { style: filled })),
          element("p", {}, element("b", {}, share), ` ${text(peak)}.`),
        ]
      : []),
    ...notes.map((note) => element("p", {}, `${text(note)}.`)),
    element(
      "p",
      {},
      `${text(why)} `,
      element("a", { href: `#case=${index}&why`, ariaLabel: `More on the ${deviceOf(index)}'s time` }, "More"),
      " · ",
      element("a", { href: `#case=${index}&samples`, ariaLabel: `Samples of the ${deviceOf(index)}'s time` }, "Samples"),
    ),
  );
}

function showExplanation(index) {
  const { gap, factors = [], missing = [], timeline, nsight } = data.cases[index];
  const shade = (factor, order) => (factor.source ? `cause-${order % 4}` : "rest");
  const pieces = factors.map((factor, order) =>
    element("i", { className: shade(factor, order), style: `flex:${factor.width * 100}` }),
  );
  const lines = factors.map((factor, order) => {
    const line = element("p", {}, element("b", {}, factor.times), ` ${text(factor.text)} `);
    if (factor.source) line.append(element("small", { className: "tag", title: SOURCES[factor.source] }, factor.source));
    const advice = factor.advice ? [paragraph(factor.advice, "muted")] : [];
    if (Number.isInteger(factor.cure))
      advice[0].append(" ", element("a", { href: `#case=${factor.cure}&why` }, "See that case"));
    return classed("li", shade(factor, order), line, ...advice);
  });
  const explanation = element("div", {}, paragraph(gap));
  if (factors.length) explanation.append(classed("div", "factors", ...pieces), classed("ul", "causes", ...lines));
  explanation.append(...missing.map((line) => paragraph(line, "muted")));
  const trace = element("div", {}, ...(timeline ? [bars(timeline)] : []));
  if (nsight) {
    const summary = element("summary", {}, "Open this case in Nsight Systems");
    trace.append(element("details", {}, summary, block("Run where the GPU is", text(nsight), "command")));
  }
  byId("explanation").replaceChildren(explanation, trace);
}

function bars(timeline) {
  const lines = timeline.bars.map(([name, launch, time, start, width]) =>
    element(
      "li",
      {},
      element("span", {}, text(name)),
      element("b", {}, time),
      classed("div", "meter", element("i", { style: `margin-left:${start}%;width:${width}%` })),
      element("small", {}, text(launch)),
    ),
  );
  const list = element(
    "ol",
    { className: "timeline", tabIndex: 0, ariaLabel: "The kernels and copies of one call" },
    ...lines,
  );
  return element("div", {}, element("p", {}, timeline.text), list);
}

function alternative({ heading, text: sentence, forms, script }) {
  const made = classed("div", `alternative forms-${forms.length}`, element("h3", {}, text(heading)), paragraph(sentence));
  if (forms.length > 1)
    made.lastChild.append(" ", element("a", { href: `#case=${forms[0][0]}&why` }, "Why is that one slower?"));
  if (!script) return made;
  const blocks = forms.map(([index, code]) => block(`${codeOf(index)}: ${cell("time_s", index)}`, program(code)));
  const save = element(
    "button",
    { onclick: () => download(program(script), "repeat_case.py") },
    "Download a script that times this",
  );
  made.append(classed("div", "halves", ...blocks), element("p", {}, save));
  return made;
}

function block(title, code, className = "") {
  const lines = code.trimEnd().split("\n");
  const folded = lines.length > MOST_LINES;
  const listing = element("pre", { className, tabIndex: 0 }, folded ? lines.slice(0, FIRST_LINES).join("\n") : code);
  const more = classed("button", "unfold", `Show all ${lines.length} lines`);
  const unfold = () => {
    listing.textContent = code;
    more.remove();
    listing.focus();
  };
  more.onclick = unfold;
  const copy = element("button", { ariaLabel: `Copy: ${title}`, ariaLive: "polite" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(code);
      copy.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      unfold();
      getSelection().selectAllChildren(listing);
      copy.textContent = "Selected: press Ctrl+C";
    }
  };
  return classed(
    "div",
    "block",
    element("div", {}, element("span", {}, title), copy),
    listing,
    ...(folded ? [more] : []),
  );
}
