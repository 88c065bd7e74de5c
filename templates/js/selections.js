// Which samples the reader has chosen. A pick is one of:
//   finding.N    sample.N    SECTION.BLOCK.ROW    area:MAP:LAYOUT:X0:Y0:X1:Y1    near:MAP:LAYOUT:POINT

const SELECTING = ["pick", "columns", "levels", "search", "order"];
const NEIGHBOURS = 20;

const isSelecting = () => Boolean(state.pick || state.columns.length || state.search);

function findingSelection(position) {
  const finding = record.page.findings?.[position];
  record.positions ??= new Map(record.keys.map((key, sample) => [key, sample]));
  return (
    finding && {
      label: finding.message,
      samples: finding.samples?.map((key) => record.positions.get(key)).filter(present),
    }
  );
}

function cellSelection(matrix, position) {
  const [row, column, , samples] = matrix.cells[position] ?? [];
  const [down, across] = [matrix.row_label ?? "Labelled", matrix.column_label ?? "Predicted"];
  const at = matrix.changes_by_step && lookups.slider ? `, at threshold ${thresholdText(UNCHOSEN.step)}` : "";
  return (
    samples && {
      label: `${down} ${matrix.rows[row]}, ${across.toLowerCase()} ${matrix.columns[column]}${at}`,
      samples,
      subjects: [matrix.rows[row], matrix.columns[column]],
    }
  );
}

function rowSelection(pick) {
  const [block, position] = [blockAt(pick), pick.split(".")[2]];
  if (block?.kind === "matrix") return cellSelection(block, position);
  return block?.kind === "forest" ? block.rows[position]?.selection : block?.selections?.[position];
}

function mapSelection(pick) {
  const [how, path = "", layout, ...numbers] = pick.split(":");
  const map = blockAt(path);
  const { x, y } = map?.layouts?.[layout] ?? {};
  if (!x) return null;
  const samplesOf = (points) => points.map((point) => map.samples[point]);
  if (how === "area") {
    const [x0, y0, x1, y1] = numbers.map(Number);
    const inside = range(x.length).filter((at) => x[at] >= x0 && x[at] <= x1 && y[at] >= y0 && y[at] <= y1);
    return { label: "Selected on the map", samples: samplesOf(inside), unranked: true };
  }
  const [centre] = numbers;
  const distances = Float64Array.from(x, (_, at) => (x[at] - x[centre]) ** 2 + (y[at] - y[centre]) ** 2);
  const reach = distances.toSorted()[Math.min(NEIGHBOURS, x.length - 1)];
  const nearest = range(x.length)
    .filter((at) => distances[at] <= reach)
    .sort((a, b) => distances[a] - distances[b]);
  const label = `${record.keys[map.samples[centre]]} and its neighbours on the map`;
  return { label, samples: samplesOf(nearest.slice(0, NEIGHBOURS + 1)) };
}

/** Further kinds of pick, by the word before the first colon. Each turns the whole pick into what `picked` gives. */
const PICKS = {};

/** A label and samples. They are `unranked` when their order means nothing. */
function picked(pick) {
  const [kind, position] = pick.split(".");
  if (Object.hasOwn(PICKS, pick.split(":")[0])) return PICKS[pick.split(":")[0]](pick);
  if (kind === "sample") return record.keys[position] && { label: record.keys[position], samples: [+position] };
  const selection =
    kind === "finding" ? findingSelection(position) : pick.includes(":") ? mapSelection(pick) : rowSelection(pick);
  if (!selection || selection.samples) return selection;
  return {
    label: selection.label,
    samples: samplesAtLevel(columnWithId(selection.column), selection.value),
    subjects: [selection.value],
    unranked: true,
  };
}

const rankings = new Map();

/** Every sample in an order. It is kept, so that a filter has only to pass over it. */
function ranking(order) {
  if (rankings.has(order)) return rankings.get(order);
  const direction = order.startsWith("-") ? -1 : 1;
  const column = columnWithId(order.slice(1));
  const values = !column
    ? record.keys
    : column.kind === "number"
      ? column.values
      : record.keys.map((_, at) => cellText(column, at));
  const samples = range(record.keys.length).sort((a, b) => compare(values[a], values[b], direction));
  return rankings.set(order, samples).get(order);
}

/** 1 for each of the samples, and 0 for the rest. */
function maskOf(samples) {
  const mask = new Uint8Array(record.keys.length);
  for (const sample of samples) mask[sample] = 1;
  return mask;
}

let lastSelection = {};

/** The samples that pass the pick and every filter, in order. */
function selection() {
  const asked = JSON.stringify(SELECTING.map((name) => state[name]));
  if (lastSelection.asked === asked) return lastSelection;
  const start = (state.pick && picked(state.pick)) || { samples: record.everything, unranked: true };
  const filters = state.columns.map((id, at) => maskOf(samplesAtLevel(columnWithId(id), state.levels[at])));
  const text = state.search.toLowerCase();
  const passes = (sample) =>
    filters.every((filter) => filter[sample]) && (!text || record.keys[sample].toLowerCase().includes(text));
  const passing = (start.samples ?? []).filter(passes);
  const mask = maskOf(passing);
  const order = state.order || (start.unranked && record.orderBy ? `-${record.orderBy}` : "");
  const subjects = [...(start.subjects ?? [start.label]), ...state.levels];
  return (lastSelection = {
    asked,
    label: start.label,
    subjects,
    order,
    mask,
    samples: order ? ranking(order).filter((sample) => mask[sample]) : [...new Set(passing)],
  });
}

/** A gallery item for each chosen sample that can be pictured, those with pixels first. */
function selectedItems() {
  const { samples, subjects } = selection();
  const drawable = samples.filter(canPicture);
  const pictured = [...drawable.filter(hasPixels), ...drawable.filter((sample) => !hasPixels(sample))];
  return pictured.map((sample) => ({
    panels: [{ sample, subjects, layer: layersOf(sample).at(-1) }],
    caption: record.keys[sample],
  }));
}
