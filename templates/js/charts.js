// Draws the Vega-Lite charts: those in view first, then the rest, one at a time so that the page stays responsive.

const FOLDED_WIDTH = 720;
const waiting = new Set();
const views = new Map();
let drawing = false;

/** Draws a spec into a box, with some of its parameters replaced. */
async function drawSpec(box, spec, width, parameters) {
  const given = { ...parameters, room: width };
  const params = spec.params.map((one) => (one.name in given ? { name: one.name, value: given[one.name] } : one));
  const holder = html("div", { "aria-hidden": "true" });
  const tooltip = (handler, event, item, text) => (text ? showTooltip(event, text) : hideTooltip());
  // Log level 1 is errors only: Vega warns of every layer that is empty for now.
  const options = { renderer: "svg", actions: false, defaultStyle: false, hover: false, logLevel: 1, tooltip };
  const { view } = await vegaEmbed(holder, structuredClone({ ...spec, width, params, background: null }), options);
  view.addEventListener("pointermove", (event, item) => box.classList.toggle("linked", Boolean(pickOf(box, item)) || present(item?.datum?.enlarges)));
  view.addEventListener("click", (event, item) => {
    // A heat map is drawn from the selection, so looking at one of its samples must leave that as it is.
    if (present(item?.datum?.enlarges)) openPanel({ sample: item.datum.enlarges });
    else if (pickOf(box, item)) showSamples(pickOf(box, item));
  });
  views.get(box)?.finalize();
  views.set(box, view);
  fill(box, holder).dataset.drawn = width;
  linkRowNames(box);
}

/** A row's name selects what its marks do; in a matrix, it lists that class's cells. */
function linkRowNames(box) {
  const { rows = [] } = lookups.charts[box.dataset.chart] ?? {};
  for (const text of all(".role-axis-label text", box)) {
    const { datum, mark } = text.__data__; // Vega keeps each element's item here
    const target = mark.group.orient === "left" ? rows[datum.value] : null;
    if (!present(target)) continue;
    text.classList.add("row-name");
    if (typeof target === "number") text.dataset.pick = `${box.dataset.chart}.${target}`;
    else text.onclick = () => choose({ matrixClass: target });
  }
}

function pickOf(box, item) {
  const { pick, sample } = item?.datum ?? {};
  if (present(sample)) return `sample.${sample}`;
  return present(pick) ? `${box.dataset.chart}.${pick}` : "";
}

const seriesMenu = (box) => role("series", box.parentElement);
const chartChoices = (box) => ({ step: state.step, chosen: +entryFor(state.series, box.dataset.chart) || 0 });

function chartWidth(box) {
  const { least, most } = lookups.charts[box.dataset.chart];
  return Math.max(Math.min(box.clientWidth || FOLDED_WIDTH, most || Infinity), least);
}

function updateChart(box) {
  const view = views.get(box);
  if (!view) return;
  const choices = chartChoices(box);
  for (const { name } of lookups.charts[box.dataset.chart].spec.params)
    if (name in choices) view.signal(name, choices[name]);
  view.runAsync();
}

async function drawWaiting() {
  if (drawing) return;
  drawing = true;
  const distance = (box) => (box.checkVisibility() ? Math.abs(box.getBoundingClientRect().top) : Number.MAX_VALUE);
  while (waiting.size) {
    const box = [...waiting].reduce((nearest, other) => (distance(other) < distance(nearest) ? other : nearest));
    waiting.delete(box);
    await drawSpec(box, lookups.charts[box.dataset.chart].spec, chartWidth(box), chartChoices(box)).catch(reportError);
    updateChart(box); // the reader may have chosen again while it was being drawn
    await breathe();
  }
  drawing = false;
}

function connectCharts() {
  const boxes = all("[data-chart]");
  for (const box of boxes) {
    waiting.add(box);
    const menu = seriesMenu(box);
    if (menu) {
      menu.onchange = () => choose({ series: withEntry(state.series, box.dataset.chart, menu.selectedIndex) });
      watch(["series"], () => (menu.selectedIndex = chartChoices(box).chosen));
    }
    watchInView(box, ["step", "series"], () => updateChart(box));
    onWidth(box, () => {
      if (!box.dataset.drawn || +box.dataset.drawn === chartWidth(box)) return;
      waiting.add(box);
      drawWaiting();
    });
  }
  return drawWaiting();
}
