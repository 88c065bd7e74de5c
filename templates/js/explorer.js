// The chosen samples, objects or flips, as pictures or as a table.

const explorer = document.getElementById("sample-explorer");
const PAGE_SIZES = { pictures: 12, crops: 24, table: 15 };
let cameFrom = null;

/** Scrolls to the explorer, with a new pick if one is given. */
function showSamples(pick) {
  if (!explorer) return;
  const focused = document.activeElement;
  cameFrom = { focused, top: scrollY };
  role("back", explorer).hidden = false;
  hideTooltip();
  choose({ ...(pick ? { ...NO_SELECTION, pick } : {}), open: "", zoom: "", at: explorer.id });
  reveal(explorer);
}

function goBack() {
  scrollTo({ top: cameFrom.top });
  cameFrom.focused?.focus({ preventScroll: true });
  role("back", explorer).hidden = true;
}

function setFilter(column, level) {
  const others = range(state.columns.length).filter((at) => state.columns[at] !== column);
  const keep = (list, last) => [...others.map((at) => list[at]), ...(present(level) ? [last] : [])];
  choose({ columns: keep(state.columns, column), levels: keep(state.levels, level), page: 0 });
}

function chips() {
  const chip = (text, remove) => {
    const onclick = () => {
      remove();
      explorer.focus({ preventScroll: true });
    };
    return html("button", { class: "chip", "aria-label": `Remove: ${text}`, onclick }, `${text} ×`);
  };
  const { label } = selection();
  const filters = state.columns.map((id, at) => {
    const column = columnWithId(id);
    const level = column?.levels[levelIds(column).indexOf(state.levels[at])] ?? state.levels[at];
    return chip(`${column?.name ?? id}: ${level}`, () => setFilter(id, null));
  });
  const facets = chosenFacets().map(({ facet, level }) => {
    const name = facet.levels.find(([id]) => id === level)?.[1] ?? level;
    return chip(`${facet.name}: ${name}`, () => setFacet(facet.id, ""));
  });
  return [label ? chip(label, () => choose({ pick: "", page: 0 })) : null, ...filters, ...facets];
}

/** What the table's rows open. */
function tableItems() {
  const chosen = selection();
  return chosen.listsCases
    ? itemList(chosen.rows, pageCases().item)
    : itemList(chosen.samples, (sample) => sampleItem(sample, chosen));
}

const rowHeading = (position, text) =>
  html(
    "th",
    { scope: "row" },
    html("button", { class: "link", onclick: () => openLightbox(tableItems(), position, "table") }, text),
  );

function caseTable(rows, from, to) {
  const cases = pageCases();
  const hasBoxes = rows.slice(from, to).some(cases.region);
  const line = (row, at) => {
    const size = cases.region(row)?.slice(2).map(Math.round).join(" × ");
    const cells = [cases.item(row).caption, hasBoxes && (size ?? "")].filter(present);
    return html(
      "tr",
      {},
      rowHeading(from + at, record.keys[cases.sample[row]]),
      cells.map((text) => html("td", {}, text)),
    );
  };
  const headings = ["Name", "What happened", hasBoxes && "Size, px"].filter(present);
  const head = html("tr", {}, headings.map((text) => html("th", { scope: "col" }, text)));
  const table = html("table", { class: "cases" }, html("thead", {}, head), html("tbody", {}, rows.slice(from, to).map(line)));
  return html("div", { class: "scroller" }, table);
}

function sampleTable(samples, from, to) {
  const { order } = state;
  const heading = (id, text, numeric) => {
    const sort = order && order.slice(1) === id ? { "+": "ascending", "-": "descending" }[order[0]] : null;
    const onclick = ({ target }) => {
      const [at, { scrollLeft }] = [target.parentElement.cellIndex, target.closest(".scroller")];
      choose({ order: ((sort ? sort === "ascending" : numeric) ? "-" : "+") + id, page: 0 });
      explorer.querySelector(".scroller").scrollLeft = scrollLeft;
      all("thead button", explorer)[at].focus({ preventScroll: true });
    };
    return html(
      "th",
      { scope: "col", class: numeric && "n", "aria-sort": sort },
      html("button", { class: "link", onclick }, text),
    );
  };
  const texts = record.columns.map((column) => columnTexts(column, samples.slice(from, to)));
  const row = (sample, at) => {
    const cells = record.columns.map(({ kind }, n) => html("td", { class: kind === "number" && "n" }, texts[n][at]));
    return html("tr", {}, rowHeading(from + at, record.keys[sample]), cells);
  };
  const headings = record.columns.map(({ id, name, kind }) => heading(id, name, kind === "number"));
  const head = html("thead", {}, html("tr", {}, heading("", "Name", false), headings));
  return html(
    "div",
    { class: "scroller" },
    html("table", {}, head, html("tbody", {}, samples.slice(from, to).map(row))),
  );
}

function samplePictures(items, total, from, to) {
  const missing = total - items.length;
  return [
    outcomeLegend(itemsBetween(items, from, to).flatMap((item) => item.panels)),
    itemGrid(items, from, to, "selection"),
    missing > 0 &&
      html(
        "p",
        { class: "small" },
        `This file holds no picture of the other ${missing.toLocaleString("en")}; the table lists them all.`,
      ),
  ];
}

function explorerHeading(chosen) {
  const total = counted(record.everything.length, `${record.isAbridged ? "listed " : ""}${record.noun}`);
  if (!chosen.listsCases && !isSelecting()) return `All ${total}`;
  if (!chosen.listsCases) return `${chosen.samples.length.toLocaleString("en")} of ${total}`;
  const [{ rows }, cases] = [chosen, pageCases()];
  const holders = holdersMask(rows).reduce((sum, held) => sum + held, 0);
  return `${counted(rows.length, cases.noun(rows))} in ${counted(holders, record.noun)}`;
}

/** What the cases come to, and at which threshold. */
function explorerDetail(chosen) {
  if (!chosen.rows?.length || (record.flips && chosen.query?.kind)) return [];
  const hasSlider = Boolean(lookups.slider && !record.flips);
  const floor = record.objects?.floor ?? 0;
  const tally = `${hasSlider ? `At threshold ${thresholdText()}: ` : ""}${tallyOfCases(chosen.rows)}. `;
  // A class's labels are only half of its story.
  const { label, outcomes } = chosen.query ?? {};
  const facets = [`class=${label}`, "outcome=false"];
  const onclick = () => choose({ ...NO_SELECTION, pick: "scored:", facets });
  const hasOtherHalf = label && outcomes?.length === 2 && outcomes.includes("found");
  return [
    tally,
    hasSlider && threshold() < floor && `This file lists no false detection that scores under ${floor}. `,
    hasOtherHalf ? html("button", { class: "link", onclick }, `Show the false detections of ${label}`) : null,
  ];
}

PICKS.scored = () => ({ label: `Scored: ${record.scoredName}`, scored: true, unranked: true });

function turnPage(page) {
  choose({ page });
  const results = role("chips", explorer);
  if (results.getBoundingClientRect().top < 64) results.scrollIntoView();
}

let lastFilled = {};

function fillExplorer() {
  const chosen = selection();
  if (lastFilled.chosen === chosen && lastFilled.view === state.view && lastFilled.page === state.page) return;
  lastFilled = { chosen, view: state.view, page: state.page };
  const [entries, items] = [chosen.listsCases ? chosen.rows : chosen.samples, selectedItems()];
  const view = state.view === "table" || !items.length ? "table" : "pictures";
  const areCrops = chosen.listsCases && !record.flips;
  const size = view === "pictures" && areCrops ? PAGE_SIZES.crops : PAGE_SIZES[view];
  const count = view === "table" ? entries.length : items.length;
  const page = clamp(state.page, 0, Math.max(Math.ceil(count / size) - 1, 0));
  const [from, to] = [page * size, Math.min((page + 1) * size, count)];
  const table = chosen.listsCases ? caseTable : sampleTable;
  const results = view === "table" ? table(entries, from, to) : samplePictures(items, entries.length, from, to);
  role("heading", explorer).textContent = explorerHeading(chosen);
  role("position", explorer).textContent = count ? `${from + 1}–${to} of ${count.toLocaleString("en")}` : "";
  fill(role("detail", explorer), explorerDetail(chosen));
  fill(role("chips", explorer), chips());
  fill(role("results", explorer), count ? results : html("p", {}, "Nothing matches. Remove a filter to see more."));
  Object.assign(role("previous", explorer), { disabled: !page, onclick: () => turnPage(page - 1) });
  Object.assign(role("next", explorer), { disabled: to >= count, onclick: () => turnPage(page + 1) });
  for (const button of all("[data-view]", explorer)) {
    button.ariaPressed = button.dataset.view === view;
    button.disabled = button.dataset.view === "pictures" && !items.length;
  }
  for (const button of all("[data-list]", explorer))
    button.ariaPressed = (button.dataset.list === "cases") === chosen.listsCases;
  role("facets", explorer).hidden = !chosen.listsCases;
  fillOrders(chosen.listsCases);
}

function fillOrders(listsCases) {
  const menu = role("order", explorer);
  if (menu.listsCases !== listsCases) {
    const numbers = record.columns.filter((column) => column.kind === "number");
    const byNumbers = (heading, sign) =>
      numbers.map(({ id, name }) => [heading, sign + id, `${name} ${sign === "-" ? "↓" : "↑"}`]);
    const others = listsCases
      ? Object.entries(pageCases().orders).map(([id, [name]]) => new Option(name, id))
      : [new Option("Name", "+"), ...grouped([...byNumbers("Highest first", "-"), ...byNumbers("Lowest first", "+")])];
    fill(menu, new Option(record.orderBy ? "Worst first" : "As listed", ""), others).listsCases = listsCases;
  }
  menu.value = state.order;
  if (menu.selectedIndex < 0 && !state.order.match(/^[+-]/)) menu.value = "";
}

function connectCases() {
  const cases = pageCases();
  const [samplesButton, casesButton] = all("[data-list]", explorer);
  samplesButton.parentElement.hidden = !cases;
  if (!cases) return;
  casesButton.textContent = cases.heading;
  for (const button of [samplesButton, casesButton])
    button.onclick = () => choose({ list: button.dataset.list, order: "", page: 0 });
  const control = (facet) => {
    const options = facet.levels.map(([id, name]) => new Option(name, id));
    const menu = html("select", { "data-facet": facet.id }, new Option("any", ""), options);
    menu.onchange = () => setFacet(facet.id, menu.value);
    watch(["facets"], () => (menu.value = entryFor(state.facets, facet.id)));
    return html("label", {}, facet.name, menu);
  };
  fill(role("facets", explorer), cases.facets.map(control));
}

function connectFilters() {
  const [columnMenu, levelMenu] = [role("column", explorer), role("level", explorer)];
  const filterable = record.columns.filter((column) => column.levels.length);
  const entries = filterable.map(({ origin, id, name }) => [ORIGINS[origin], id, name]);
  fill(columnMenu, new Option("Choose…", ""), grouped(entries));
  columnMenu.parentElement.hidden = !filterable.length;
  const ids = () => (columnMenu.value ? levelIds(columnWithId(columnMenu.value)) : []);
  const showLevel = () => {
    levelMenu.selectedIndex = ids().indexOf(state.levels[state.columns.indexOf(columnMenu.value)]) + 1;
  };
  columnMenu.onchange = () => {
    const levels = columnWithId(columnMenu.value)?.levels ?? [];
    fill(
      levelMenu,
      ["anything", ...levels].map((level) => new Option(level)),
    ).parentElement.hidden = !levels.length;
    showLevel();
  };
  levelMenu.onchange = () => setFilter(columnMenu.value, ids()[levelMenu.selectedIndex - 1]);
  watch(["columns", "levels"], showLevel);
}

function connectExplorer() {
  if (!explorer) return;
  const [search, order, link, reply] = ["search", "order", "link", "copied"].map((name) => role(name, explorer));
  order.onchange = () => choose({ order: order.value, page: 0 });
  search.oninput = () => choose({ search: search.value, page: 0 });
  for (const button of all("[data-view]", explorer))
    button.onclick = () => choose({ view: button.dataset.view, page: 0 });
  role("save", explorer).onclick = () => saveText("selection.txt", keysText(selection().samples));
  role("back", explorer).onclick = goBack;
  link.onclick = (event) => {
    event.preventDefault();
    copyLink(link, reply);
  };
  connectFilters();
  connectCases();
  watch([...SELECTING, "view", "page"], fillExplorer);
  watch(Object.keys(state), () => {
    search.value = state.search;
    link.href = viewAddress({ ...state, at: explorer.id });
    fill(reply);
  });
}
