// Draws the view of each figure that has the chosen case, once the figure can be seen.
// A menu longer than this makes the page slow to open; choosing a case reaches the other views.
const MAX_CHOICES = 300;
const LINE_HEIGHT = 14;
// The most that a chart's axis and margins take from its width.
const AXIS_WIDTH = 70;
const ruler = document.createElement("canvas").getContext("2d");
const stale = new Set();
let drawing = false;

class Figure {
  constructor(node, { kind, views }, specs) {
    Object.assign(this, { node, views, specs, embedded: [] });
    // These set libraries against each other, so one library alone has none.
    this.compares = ["speedup", "estimate", "machines"].includes(kind);
    this.isCurve = ["speedup", "estimate"].includes(kind);
    // The others span the workloads, and keep the cases that are in scope.
    this.ofOneAnswer = Boolean(node.dataset.section) || ["error", "machines"].includes(kind);
    // A load's charts stand above the menus, with every machine in them.
    this.isFree = kind?.startsWith("load-");
    this.select = node.querySelector("select");
    this.select.onchange = () => this.show(this.offered[this.select.selectedIndex]);
  }

  keeps(index) {
    return this.isFree || (this.ofOneAnswer ? inLibrary(index) : inScope(index));
  }

  follow() {
    const having = (test) => (view) => view.marks.case.some((row) => this.keeps(row) && test(row));
    const ofAnswer = having((row) => chosen.answer.rows.includes(row));
    // A curve over sizes belongs to an answer even where it has no point at the chosen size.
    const ofFamily = having((row) => shares(row, "machine", "workload", "precision", "family"));
    const belongs = this.isCurve ? (view) => ofAnswer(view) || ofFamily(view) : ofAnswer;
    const applies = !(chosen.library && this.compares);
    this.eligible = applies ? this.views.filter(this.ofOneAnswer ? belongs : having(() => true)) : [];
    this.node.hidden = this.eligible.length === 0;
    if (this.node.hidden) return;
    const found = [having((row) => row === chosen.index), ofAnswer].map((test) => this.eligible.find(test));
    this.show(found.find(Boolean) ?? this.eligible[0]);
  }

  show(view) {
    this.view = view;
    this.node.querySelector(".tapped").replaceChildren();
    this.offered = this.eligible.slice(0, MAX_CHOICES);
    if (!this.offered.includes(view)) this.offered.push(view);
    this.select.replaceChildren(...this.offered.map((each) => new Option(each.label, "", false, each === view)));
    this.select.hidden = this.offered.length === 1;
    this.node.querySelector(".only").textContent = this.select.hidden ? view.label : "";
    redraw(this);
  }

  marks() {
    const fields = Object.entries(this.view.marks);
    const whole = (_, n) => {
      const known = fields.filter(([, values]) => values[n] !== null);
      return Object.fromEntries(
        known.map(([name, values]) => [name, data.worded.includes(name) ? text(values[n]) : values[n]]),
      );
    };
    return this.view.marks.case
      .map(whole)
      .filter((mark) => this.keeps(mark.case))
      .map((mark) => ({ colour: colours.get(cell("library", mark.case)), ...mark, tip: tip(mark) }));
  }

  async draw() {
    const { x, y, label, guides = [], bands = [] } = this.view;
    const keys = this.view.keys ? JSON.parse(text(this.view.keys)) : [];
    const points = this.marks();
    const plots = this.node.querySelectorAll(".plot");
    const told = points
      .filter((mark) => mark.text && mark.label && !mark.column)
      .map((mark) => `${mark.label}, ${mark.text}`);
    const name = [this.node.querySelector("h2, h3").textContent, label, ...told].join(". ");
    const explained = keys.filter((key) => !key.library || points.some((mark) => cell("library", mark.case) === key.library));
    this.embedded.splice(0).forEach((each) => each.finalize());
    for (const [index, spec] of this.specs.entries()) {
      const width = plots[index].clientWidth;
      const paired = explained.every((key) => widthOf(key.name, 11) < (width - AXIS_WIDTH) / 2 - 20);
      const values = { xAxis: x ?? {}, yAxis: y ?? {}, keyColumns: paired ? 2 : 1 };
      // A long name goes on in further entries, which have no sign.
      const entries = explained.flatMap((key) =>
        wrapped(key.name, width - AXIS_WIDTH - 20).map((name, n) => ({ ...key, name, colour: n ? "none" : key.colour })),
      );
      const listed = points.filter((mark) => mark.label && !mark.column);
      for (const mark of listed) mark.lines = wrapped(mark.label, width - AXIS_WIDTH - 7 * (mark.text?.length ?? 0));
      const more = LINE_HEIGHT * Math.max(0, ...listed.map((mark) => mark.lines.length - 1));
      const filled = {
        ...spec,
        width,
        height: spec.height ?? (spec.usermeta.rowHeight + more) * new Set(points.map((mark) => mark.label)).size,
        params: Object.entries(values).map(([name, value]) => ({ name, value })),
        datasets: { points, guides, bands, keys: entries },
      };
      const result = await vegaEmbed(plots[index], structuredClone(filled), { actions: false, renderer: "svg" });
      result.view.addEventListener("click", (event, item) => {
        if (!item?.datum?.tip) return;
        const link = element("a", { href: `#case=${item.datum.case}&why` }, "Why?");
        // A finger cannot hover, so a tap shows the point's figures below the chart.
        const lines = Object.entries(item.datum.tip).map((line) => `${line.join(": ")}. `);
        if (event.pointerType === "touch") this.node.querySelector(".tapped").replaceChildren(...lines, link);
        else link.click();
      });
      plots[index].removeAttribute("aria-roledescription");
      Object.assign(plots[index], { role: "img", ariaLabel: name });
      plots[index].querySelector("svg").ariaHidden = "true";
      this.embedded.push(result);
    }
  }
}

class SamplesFigure extends Figure {
  constructor(node) {
    super(node, { views: [] }, data.sampleSpecs);
  }

  follow() {
    if (chosen.index === undefined) return;
    const { step } = data.samples[chosen.index];
    this.eligible = [{ label: codeOf(chosen.index) + (step > 1 ? ` (1 sample in ${step})` : ""), index: chosen.index }];
    this.show(this.eligible[0]);
  }

  marks() {
    const { step, offsets } = data.samples[this.view.index];
    const colour = colours.get(cell("library", this.view.index));
    return offsets.map((offset, order) => ({ x: order * step + 1, y: offset / 100, colour }));
  }
}

function widthOf(words, fontSize) {
  ruler.font = `${fontSize}px ${data.sampleSpecs[0].config.font}`;
  return ruler.measureText(words).width;
}

function wrapped(label, room) {
  const lines = [];
  for (const word of label.split(" ")) {
    if (lines.length && widthOf(`${lines.at(-1)} ${word}`, 12) < room) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

// A point with a figure of its own shows that alone, and not its case's plain time.
function tip(mark) {
  const { names, precision } = choiceOf.get(mark.case);
  const { rate, share, peak } = data.cases[mark.case];
  const lines = { Case: `${names.workload}, ${names.size}, ${precision}`, Code: codeOf(mark.case) };
  if (mark.value)
    return { ...lines, "This point": mark.label && mark.shape ? `${mark.shape}: ${mark.value}` : mark.value };
  const [Time, Noise, Error] = ["time_s", "noise", "error"].map((name) => cell(name, mark.case));
  return { ...lines, Time, Noise, Rate: rate, ...(share && { Reaches: `${share} ${text(peak)}` }), Error };
}

function redraw(figure) {
  stale.add(figure);
  delete figure.node.dataset.drawn;
  drawStale();
}

async function drawStale() {
  if (drawing) return;
  drawing = true;
  document.body.setAttribute("aria-busy", "true");
  const seen = () => [...stale].find((each) => !each.node.closest("[hidden], details:not([open])"));
  while (await new Promise((resolve) => setTimeout(() => resolve(seen())))) {
    const figure = seen();
    stale.delete(figure);
    await figure.draw().catch(reportError);
    if (!stale.has(figure)) figure.node.dataset.drawn = "";
  }
  drawing = false;
  document.body.setAttribute("aria-busy", "false");
}
