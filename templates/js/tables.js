// Sorting and folding for the tables in the markup. The state holds each sort as "SECTION.BLOCK=COLUMN" and + or -.

const FOLDED_ROWS = 10;
const collator = new Intl.Collator("en", { numeric: true });

/** Compares numbers or texts in a direction of 1 or -1, with undefined values last either way. */
function compare(a, b, direction) {
  if (!present(a) || !present(b)) return present(b) - present(a);
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

function sortValue(cell) {
  const { order } = cell.dataset;
  return order === undefined ? cell.textContent : order === "" ? null : +order;
}

/** What a list in the state holds for a block. */
const entryFor = (list, path) => list.find((entry) => entry.startsWith(`${path}=`))?.slice(path.length + 1) ?? "";
const withEntry = (list, path, value) => [...list.filter((entry) => !entry.startsWith(`${path}=`)), `${path}=${value}`];

/** The sort holds as the slider changes the numbers. */
function keepSorted(box, path) {
  const [[body], headings] = [box.querySelector("table").tBodies, all("thead th", box)];
  const asWritten = [...body.rows];
  let isSorted = false;
  watch(["sorts", "step"], () => {
    const sort = entryFor(state.sorts, path);
    const [column, direction] = [parseInt(sort), sort.endsWith("-") ? -1 : 1];
    if (!headings[column] && !isSorted) return;
    isSorted = Boolean(headings[column]);
    headings.forEach((heading, at) => (heading.ariaSort = at !== column ? null : direction > 0 ? "ascending" : "descending"));
    const rows = asWritten.map((row) => [isSorted ? sortValue(row.cells[column]) : null, row]);
    body.append(...rows.sort(([a], [b]) => compare(a, b, direction)).map(([, row]) => row));
  });
}

function foldTable(box, count) {
  const button = box.appendChild(html("button", { class: "link more" }));
  button.onclick = () => {
    button.textContent = box.classList.toggle("short") ? `Show all ${counted(count, "row")}` : "Show fewer";
  };
  button.onclick();
}

const asButton = (cell, attributes) => fill(cell, html("button", { class: "link", ...attributes }, cell.textContent));

function connectTable(box) {
  const count = box.querySelector("tbody").rows.length;
  const path = box.closest("[data-block]")?.dataset.block;
  const sortBy = ({ cellIndex, ariaSort }) =>
    choose({ sorts: withEntry(state.sorts, path, `${cellIndex}${ariaSort === "ascending" ? "-" : "+"}`) });
  for (const heading of count > 2 ? all("thead th:not(:empty)", box) : [])
    asButton(heading, { onclick: () => sortBy(heading) });
  keepSorted(box, path);
  if (count > FOLDED_ROWS + 3) foldTable(box, count);
}
