// What the map can be coloured by. An overlay gives `colours` in drawing order, a point's position among them,
// a legend, and words for a point.

const OTHERS = "#6f7988";
const WITHOUT = "#98a2b0b0";
const BLANK = "#98a2b040";
const RAMP_STOPS = ["#f0c95a", "#ec9a3c", "#dc5f45", "#ad4597", "#5f4bd0"];
const DIVERGING_STOPS = ["#2560b5", "#7fb0e6", "#cfcabf", "#ee9672", "#c03a1c"];
const OUTCOME_COLOURS = { found: "#1fa187", missed: "#e8912d", false: "#d4502f", faint: WITHOUT, unscored: BLANK };
const MOST_LEGEND_ENTRIES = 20;
const SIGNED_UNITS = ["points", "change"];

const between = (from, to) => range(6).map((at) => `color-mix(in srgb, ${from}, ${to} ${Math.round((100 * at) / 6)}%)`);
const rampOf = (stops) => [...stops.slice(1).flatMap((stop, at) => between(stops[at], stop)), stops.at(-1)];
const orderedColours = (levels) =>
  levels.map((_, level) => rampOf(RAMP_STOPS)[Math.round((24 * level) / Math.max(levels.length - 1, 1))]);
const plainEntry = (colour, text) => html("li", {}, swatch(colour), text);

/** What a blank in a column means. Those of the model's columns that follow its errors are samples never scored. */
function noValueText({ origin, values, codes }) {
  const errors = columnWithId(record.orderBy)?.values;
  const isBlank = (sample) => (values.length ? !present(values[sample]) : codes[sample] < 0);
  const followsErrors = origin === "model" && errors?.every((error, sample) => present(error) !== isBlank(sample));
  return followsErrors ? "not scored" : "no value";
}

/** A legend entry that makes a selection, or undoes it. */
function choosingEntry(colour, text, changes) {
  const isChosen = () => Object.entries(changes).every(([name, value]) => `${state[name]}` === `${value}`);
  const onclick = () => choose({ ...NO_SELECTION, ...(isChosen() ? {} : changes) });
  return html("li", {}, html("button", { class: "link", onclick }, swatch(colour), text));
}

function rampLegend(stops, low, high, middle) {
  const ramp = (part) => html("span", { class: "ramp", style: `background: linear-gradient(to right, ${part})` });
  const ramps = middle ? [ramp(stops.slice(0, 3)), middle, ramp(stops.slice(2))] : [ramp(stops)];
  return html("li", { class: middle && "diverging" }, low, ramps, high);
}

/** `values` has one for each point. Where they have both signs, the ramp diverges from zero. */
function numberOverlay(values, unit, blankText) {
  const sorted = Float64Array.from(values.filter(present)).sort();
  const [least, most] = [sorted[0], sorted.at(-1)];
  // A few extreme values would otherwise leave all the rest one colour.
  const trimmed = [0.01, 0.99].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  let [low, high] = trimmed[0] < trimmed[1] ? trimmed : [least, most];
  const isSigned = (least < 0 && most > 0) || SIGNED_UNITS.includes(unit);
  if (isSigned) [low, high] = [-1, 1].map((sign) => sign * Math.max(-low, high));
  const stops = isSigned ? DIVERGING_STOPS : RAMP_STOPS;
  const ramp = rampOf(stops);
  // Later colours are drawn on top: the highest values, or those farthest from zero.
  const steps = range(ramp.length).sort((a, b) => (isSigned ? Math.abs(a - 12) - Math.abs(b - 12) : a - b));
  const positions = ramp.map((_, step) => 1 + steps.indexOf(step));
  const stepOf = (value) => Math.round(clamp(high > low ? (value - low) / (high - low) : isSigned / 2, 0, 1) * 24);
  const ends = [(low > least ? "≤ " : "") + written(low, unit), (high < most ? "≥ " : "") + written(high, unit)];
  return {
    colours: [BLANK, ...steps.map((step) => ramp[step])],
    position: (point) => (present(values[point]) ? positions[stepOf(values[point])] : 0),
    describe: (point) => (present(values[point]) ? written(values[point], unit) : blankText),
    legend: [
      sorted.length > 0 && rampLegend(stops, ...ends, isSigned && "0"),
      sorted.length < values.length && plainEntry(BLANK, blankText),
    ],
  };
}

/** `codes` has one for each point, or -1. `changesFor` gives the selection that a level's entry makes. */
function categoryOverlay({ codes, levels, colours, isOrdered, blankText, changesFor }) {
  const counts = new Array(levels.length).fill(0);
  for (const code of codes) if (code >= 0) counts[code]++;
  const used = range(levels.length).filter((level) => counts[level]);
  const commonest = used.filter((level) => colours[level]).sort((a, b) => counts[b] - counts[a]);
  const drawn = commonest.slice(0, used.length > MOST_LEGEND_ENTRIES ? MOST_LEGEND_ENTRIES - 1 : undefined);
  const named = used.length > 8 && !isOrdered ? drawn : used.filter((level) => drawn.includes(level));
  const positions = levels.map((_, level) => drawn.indexOf(level) + 2); // the rarest on top
  return {
    colours: [BLANK, OTHERS, ...drawn.map((level) => colours[level])],
    position: (point) => positions[codes[point]] ?? 0,
    describe: (point) => levels[codes[point]] ?? blankText,
    legend: [
      ...named.map((level) => choosingEntry(colours[level], levels[level], changesFor(level))),
      used.length > named.length && plainEntry(OTHERS, counted(used.length - named.length, "other")),
      codes.includes(-1) && plainEntry(BLANK, blankText),
    ],
  };
}

const filterBy = (column, level) => ({ columns: [column.id], levels: [(column.level_ids ?? column.levels)[level]] });

function levelsOverlay(map, column, bySample) {
  const codes = map.samples.map((sample) => bySample[sample]);
  const changesFor = (level) => filterBy(column, level);
  const isOrdered = column.edges?.length > 0;
  const colours = isOrdered ? orderedColours(column.levels) : column.colours;
  const { levels } = column;
  return categoryOverlay({ codes, levels, colours, isOrdered, blankText: noValueText(column), changesFor });
}

/** Tags of which no sample has two, such as a classifier's labels, colour the map as a category does. */
function soleTags(column) {
  const codes = record.keys.map(() => -1);
  for (const [level, samples] of column.members.entries()) {
    for (const sample of samples) {
      if (codes[sample] >= 0) return null;
      codes[sample] = level;
    }
  }
  return codes;
}

function tagOverlay(map, column, level) {
  const kinds = new Uint8Array(record.keys.length).fill(1);
  for (const sample of column.unknown ?? []) kinds[sample] = 0;
  for (const sample of column.members[level]) kinds[sample] = 2;
  const [colour, name] = [column.colours[level], column.levels[level]];
  const position = (point) => kinds[map.samples[point]];
  return {
    colours: [BLANK, WITHOUT, colour],
    position,
    describe: (point) => ["not scored", "no", "yes"][position(point)],
    legend: [
      choosingEntry(colour, name, filterBy(column, level)),
      plainEntry(WITHOUT, "without"),
      map.samples.some((sample) => !kinds[sample]) && plainEntry(BLANK, "not scored"),
    ],
  };
}

function densityOverlay() {
  const ramp = rampOf(RAMP_STOPS);
  return {
    colours: [BLANK, ...ramp],
    position: (point, layout) => 1 + Math.round((layout.density?.[point] ?? 0) * (ramp.length - 1)),
    legend: [rampLegend(RAMP_STOPS, "sparse", "dense")],
  };
}

/** The ways to divide objects into levels, by id. Each gives a code for every object of a map, at the slider's step. */
const OBJECT_LEVELS = {
  class: (objects) => {
    const { classes, label } = record.objects;
    const known = columnWithId("label");
    const colours = classes.map((name) => known?.colours[known.levels.indexOf(name)]);
    return { codes: objects.map((object) => label[object]), levels: classes, colours };
  },
  outcome: (objects) => {
    const outcomes = Object.keys(OUTCOME_COLOURS);
    const codes = objects.map((object) => outcomes.indexOf(objectOutcome(object)));
    return { codes, levels: outcomes.map((outcome) => OUTCOME_NAMES[outcome]), colours: Object.values(OUTCOME_COLOURS) };
  },
  error: (objects) => {
    const levels = record.objects.errors.map(({ name }) => name);
    const known = columnWithId("error-type");
    const colours = levels.map((name) => known?.colours[known.levels.indexOf(name)]);
    return { codes: objects.map((object) => objectError(object)), levels, colours, blankText: "no error, or not scored" };
  },
  size: (objects) => {
    const { levels, codes } = record.objects.traits.find(({ id }) => id === "size");
    return { codes: objects.map((object) => codes[object]), levels, colours: orderedColours(levels) };
  },
};

// objects:MAP:LEVEL:ID, from a legend
PICKS.objects = (pick) => {
  const [[map, [level]], id] = [mapPickParts(pick), pick.split(":")[3]];
  if (!map?.objects || !Object.hasOwn(OBJECT_LEVELS, id)) return null;
  const { codes, levels } = OBJECT_LEVELS[id](map.objects);
  const points = pointsOf(map).filter((point) => codes[point] === level);
  return pickedPoints(map, `On the map of objects: ${levels[level]}`, points, true);
};

function objectOverlays(map, path) {
  const byLevel = (value, name) => {
    const changesFor = (level) => ({ pick: `objects:${path}:${level}:${value}` });
    const make = () => categoryOverlay({ blankText: "no value", ...OBJECT_LEVELS[value](map.objects), changesFor });
    return { heading: "Object", value, name, make };
  };
  const scores = map.objects.map((object) => record.objects.score[object]);
  const make = () => numberOverlay(scores, "number", "not detected");
  const confidence = { heading: "Object", value: "confidence", name: "Confidence", make };
  const scored = [byLevel("outcome", "Outcome"), byLevel("error", "Error type"), confidence];
  return [byLevel("class", "Class"), byLevel("size", "Size"), ...(record.orderBy ? scored : [])];
}

/** A value is a column's position, and for one tag also its level's. */
function columnOverlays(map, column, at) {
  const whole = (make) => ({ heading: ORIGINS[column.origin], value: `${at}`, name: column.name, make });
  const values = () => map.samples.map((sample) => column.values[sample]);
  if (column.kind === "number") return [whole(() => numberOverlay(values(), column.unit, noValueText(column)))];
  if (column.kind === "category") return [whole(() => levelsOverlay(map, column, column.codes))];
  const sole = column.origin === "dataset" && soleTags(column);
  const each = column.levels.map((level, n) => ({
    heading: column.name,
    value: `${at}.${n}`,
    name: `${column.name}: ${level}`,
    make: () => tagOverlay(map, column, n),
  }));
  return [...(sole ? [whole(() => levelsOverlay(map, column, sole))] : []), ...each];
}

/** Each has a menu `heading`, a `value` for the address, a `name`, and `make`, which builds it. */
function overlaysOf(map, path) {
  const density = { heading: "Map", value: "density", name: "Density", make: densityOverlay };
  const suits = ({ origin, id }) => !map.objects || origin === "metadata" || id === "split";
  const ofColumns = record.columns.flatMap((column, at) => (suits(column) ? columnOverlays(map, column, at) : []));
  return [
    ...(map.objects ? objectOverlays(map, path) : []),
    ...(map.layouts.every((layout) => layout.density) ? [density] : []),
    ...ofColumns.sort((a, b) => a.value.includes(".") - b.value.includes(".")), // single tags are many, so they go last
  ];
}
