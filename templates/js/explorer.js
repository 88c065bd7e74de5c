// The chosen samples, as pictures or as a table.

const explorer = document.getElementById("sample-explorer");
const PAGE_SIZES = { pictures: 12, table: 15 };
let cameFrom = null;

/** Scrolls to the explorer, with a new pick if one is given. */
function showSamples(pick) {
  if (!explorer) return;
  const focused = document.activeElement;
  cameFrom = { focused, top: scrollY };
  role("back", explorer).hidden = false;
  hideTooltip();
  choose(pick ? { ...NO_SELECTION, pick } : {}, { remember: true });
  reveal(explorer);
}

function goBack() {
  scrollTo({ top: cameFrom.top });
  cameFrom.focused.focus({ preventScroll: true });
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
  const filters = state.columns.map((column, at) =>
    chip(`${columnWithId(column)?.name ?? column}: ${state.levels[at]}`, () => setFilter(column, null)),
  );
  return [label ? chip(label, () => choose({ pick: "", page: 0 })) : null, ...filters];
}

function sampleTable(samples, from, to) {
  const { order } = selection();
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
    const onclick = () =>
      openLightbox(
        samples.map((one) => ({ panels: [{ sample: one }] })),
        from + at,
      );
    const cells = record.columns.map(({ kind }, n) => html("td", { class: kind === "number" && "n" }, texts[n][at]));
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, html("button", { class: "link", onclick }, record.keys[sample])),
      cells,
    );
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
    outcomeLegend(items.slice(from, to).flatMap((item) => item.panels)),
    itemGrid(items, from, to),
    missing > 0 &&
      html(
        "p",
        { class: "small" },
        `This file holds no picture of the other ${missing.toLocaleString("en")}; the table lists them all.`,
      ),
  ];
}

function fillExplorer() {
  const { samples } = selection();
  const items = selectedItems();
  const view = state.view === "table" || !items.length ? "table" : "pictures";
  const [size, count] = [PAGE_SIZES[view], view === "table" ? samples.length : items.length];
  const page = clamp(state.page, 0, Math.max(Math.ceil(count / size) - 1, 0));
  const [from, to] = [page * size, Math.min((page + 1) * size, count)];
  const total = counted(record.keys.length, record.noun);
  const results =
    view === "table" ? sampleTable(samples, from, to) : samplePictures(items, samples.length, from, to);
  role("heading", explorer).textContent = isSelecting()
    ? `${samples.length.toLocaleString("en")} of ${total}`
    : `All ${total}`;
  role("position", explorer).textContent = count ? `${from + 1}–${to} of ${count.toLocaleString("en")}` : "";
  fill(role("chips", explorer), chips());
  fill(role("results", explorer), count ? results : html("p", {}, "Nothing matches. Remove a filter to see more."));
  Object.assign(role("previous", explorer), { disabled: !page, onclick: () => choose({ page: page - 1 }) });
  Object.assign(role("next", explorer), { disabled: to >= count, onclick: () => choose({ page: page + 1 }) });
  for (const button of all("[data-view]", explorer)) {
    button.ariaPressed = button.dataset.view === view;
    button.disabled = button.dataset.view === "pictures" && !items.length;
  }
}

function saveNames() {
  const text = selection()
    .samples.map((sample) => `${record.keys[sample]}\n`)
    .join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  html("a", { href, download: "selection.txt" }).click();
}

function connectFilters() {
  const [columnMenu, levelMenu] = [role("column", explorer), role("level", explorer)];
  const filterable = record.columns.filter((column) => column.levels.length);
  const entries = filterable.map(({ origin, id, name }) => [ORIGINS[origin], id, name]);
  fill(columnMenu, new Option("Choose…", ""), grouped(entries));
  columnMenu.parentElement.hidden = !filterable.length;
  const showLevel = () => {
    const levels = columnWithId(columnMenu.value)?.levels ?? [];
    levelMenu.selectedIndex = levels.indexOf(state.levels[state.columns.indexOf(columnMenu.value)]) + 1;
  };
  columnMenu.onchange = () => {
    const levels = columnWithId(columnMenu.value)?.levels ?? [];
    fill(
      levelMenu,
      ["anything", ...levels].map((level) => new Option(level)),
    ).parentElement.hidden = !levels.length;
    showLevel();
  };
  levelMenu.onchange = () =>
    setFilter(columnMenu.value, columnWithId(columnMenu.value).levels[levelMenu.selectedIndex - 1]);
  watch(["columns", "levels"], showLevel);
}

function connectExplorer() {
  if (!explorer) return;
  const [search, order, link] = ["search", "order", "link"].map((name) => role(name, explorer));
  const numbers = record.columns.filter((column) => column.kind === "number");
  const orders = (heading, sign) =>
    numbers.map(({ id, name }) => [heading, sign + id, `${name} ${sign === "-" ? "↓" : "↑"}`]);
  fill(
    order,
    new Option(record.orderBy ? "Worst first" : "As listed", ""),
    new Option("Name", "+"),
    grouped([...orders("Highest first", "-"), ...orders("Lowest first", "+")]),
  );
  order.onchange = () => choose({ order: order.value, page: 0 });
  search.oninput = () => choose({ search: search.value, page: 0 });
  for (const button of all("[data-view]", explorer))
    button.onclick = () => choose({ view: button.dataset.view, page: 0 });
  role("save", explorer).onclick = saveNames;
  role("back", explorer).onclick = goBack;
  connectFilters();
  watch([...SELECTING, "view", "page"], fillExplorer);
  watch(Object.keys(state), () => {
    [search.value, order.value] = [state.search, state.order];
    link.href = viewAddress();
  });
}
