// Sorting and folding for the tables in the markup.

const FOLDED_ROWS = 10;
const collator = new Intl.Collator("en", { numeric: true });

/** Compares numbers or texts in a direction of 1 or -1, with undefined values last either way. */
function compare(a, b, direction) {
  if (!present(a) || !present(b)) return present(b) - present(a);
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

function sortValue(cell) {
  if (!cell.classList.contains("n")) return cell.textContent;
  const number = parseFloat(cell.dataset.order ?? cell.textContent.replace("−", "-").replaceAll(",", ""));
  return Number.isNaN(number) ? null : number;
}

function sortTable(heading) {
  const [body] = heading.closest("table").tBodies;
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const rows = [...body.rows].map((row) => [sortValue(row.cells[heading.cellIndex]), row]);
  body.append(...rows.sort(([a], [b]) => compare(a, b, direction)).map(([, row]) => row));
}

function foldTable(box, count) {
  const button = box.appendChild(html("button", { class: "link more" }));
  button.onclick = () => {
    button.textContent = box.classList.toggle("short") ? `Show all ${counted(count, "row")}` : "Show fewer";
  };
  button.onclick();
}

function connectTable(box) {
  const asButton = (cell, attributes) => fill(cell, html("button", { class: "link", ...attributes }, cell.textContent));
  const count = box.querySelector("tbody").rows.length;
  for (const cell of all("[data-link]", box)) asButton(cell, { "data-pick": cell.dataset.link });
  for (const heading of count > 2 ? all("thead th:not(:empty)", box) : [])
    asButton(heading, { onclick: () => sortTable(heading) });
  if (count > FOLDED_ROWS + 3) foldTable(box, count);
}
