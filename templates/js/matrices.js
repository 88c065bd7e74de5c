// The cells of a confusion matrix: what each selects, and any one class's row and column, however many are drawn.
// A cell's number is its row times the count of columns, plus its column.

/**
 * Its cells' values at the slider's step, by number.
 * @param {any} matrix
 * @returns {Map<number, number>}
 */
function cellValues(matrix) {
  const [values, width] = [new Map(), matrix.columns.length];
  if (!matrix.changes_by_step || !hasMoved()) {
    for (const [row, column, value] of matrix.cells) values.set(row * width + column, value);
    return values;
  }
  for (const changes of matrix.changes_by_step.slice(0, state.step + 1)) {
    for (let at = 0; at < changes.length; at += 3) {
      const cell = changes[at] * width + changes[at + 1];
      values.set(cell, (values.get(cell) ?? 0) + changes[at + 2]);
    }
  }
  return values;
}

/**
 * Where a threshold chooses between two classes, the samples now in a cell, the surest first.
 * @param {any} matrix
 * @param {number} row
 * @param {number} column
 */
function switchedSamples(matrix, row, column) {
  const isKept = column === (matrix.kept_column ?? 0);
  /** @type {number[][]} */
  const inCell = matrix.switches.filter(
    (/** @type {number[]} */ [, own, step]) => own === row && state.step < step === isKept,
  );
  return (isKept ? inCell : inCell.toReversed()).map(([sample]) => sample);
}

/**
 * What a net change is made of.
 * @param {number[]} amounts
 */
function moreAndFewer(amounts) {
  return `${written(signedTotal(amounts, 1), "count")} more and ${written(signedTotal(amounts, -1), "count")} fewer`;
}

/**
 * The sum of the amounts that have a sign.
 * @param {number[]} amounts
 * @param {number} sign
 */
function signedTotal(amounts, sign) {
  return amounts.reduce((sum, amount) => sum + Math.max(sign * amount, 0), 0);
}

/**
 * @param {any} matrix
 * @param {number} cell
 * @returns {Picked | null}
 */
function cellSelection(matrix, cell) {
  const [row, column] = [Math.floor(cell / matrix.columns.length), cell % matrix.columns.length];
  if (!(row in matrix.rows)) return null;
  const [labelled, predicted] = [matrix.rows[row], matrix.columns[column]];
  const [down, across] = [matrix.row_label ?? "Labelled", matrix.column_label ?? "Predicted"];
  const label = `${down} ${labelled}, ${across.toLowerCase()} ${predicted}`;
  const marks = { subjects: [labelled, predicted], pair: [labelled, predicted] };
  if (matrix.of_objects && !record.objects) return unlisted(label);
  if (matrix.of_objects) {
    const classAt = (/** @type {number} */ at) =>
      at < matrix.classes ? record.objects.classes.indexOf(matrix.rows[at]) : -1;
    return { label, scored: true, unranked: true, query: { cell: [classAt(row), classAt(column)] } };
  }
  if (matrix.switches && column < 2) return { label, samples: switchedSamples(matrix, row, column), ...marks };
  const stored = matrix.cells.find((/** @type {any[]} */ one) => one[0] === row && one[1] === column);
  const [, , , samples = [], amounts = []] = stored ?? [];
  if (matrix.signed && amounts.length) return { label: `${label}: ${moreAndFewer(amounts)}`, samples, ...marks };
  // Its cases cannot be listed one by one, so the samples that hold them are.
  if (amounts.length)
    return { label: `${label}: ${written(signedTotal(amounts, 1), "count")} in all`, samples, ...marks };
  const stays = matrix.changes_by_step && hasMoved() ? `, at threshold ${thresholdText(UNCHOSEN.step)}` : "";
  return { label: label + stays, samples, ...marks };
}

/**
 * What a class's labels were taken for, and what else was taken for it.
 * @param {string} path
 * @param {number} label
 */
function classCells(path, label) {
  const matrix = blockAt(path);
  const width = matrix.columns.length;
  const cells = [...cellValues(matrix)].filter(([, value]) => value).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const unit = matrix.signed ? "change" : (matrix.unit ?? "count");
  const rowOf = (/** @type {number} */ cell) => Math.floor(cell / width);
  const list = (/** @type {string} */ title, /** @type {number[][]} */ own, /** @type {Function} */ nameOf) => {
    const entry = (/** @type {number[]} */ [cell, value]) =>
      html(
        "li",
        {},
        html(
          "button",
          { class: "link", "data-pick": `${path}.${cell}` },
          `${nameOf(cell)} `,
          html("b", {}, written(value, unit)),
        ),
      );
    return html("div", {}, html("h4", {}, title), html("ul", {}, own.length ? own.map(entry) : html("li", {}, "none")));
  };
  const name = matrix.rows[label];
  const inRow = cells.filter(([cell]) => rowOf(cell) === label);
  const inColumn = cells.filter(([cell]) => cell % width === label && rowOf(cell) !== label);
  return [
    list(`Labelled ${name}, and predicted as`, inRow, (/** @type {number} */ cell) => matrix.columns[cell % width]),
    list(`Predicted as ${name}, but labelled`, inColumn, (/** @type {number} */ cell) => matrix.rows[rowOf(cell)]),
  ];
}

function connectMatrices() {
  for (const box of all("[data-class-cells]")) {
    const path = box.dataset.classCells ?? "";
    const { rows = [], classes = 0 } = blockAt(path) ?? {};
    /** @type {string[]} */
    const names = rows.slice(0, classes);
    const [menu, cells] = [role("class", box), role("cells", box)];
    const options = names.toSorted(collator.compare).map((name) => new Option(name, name));
    fill(menu, new Option("Choose…", ""), options).onchange = () => choose({ matrixClass: menu.value });
    watch(["matrixClass", "step"], () => {
      const label = names.indexOf(state.matrixClass);
      menu.value = label < 0 ? "" : state.matrixClass;
      fill(cells, label >= 0 && classCells(path, label));
    });
  }
}
