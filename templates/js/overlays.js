// What the map can be coloured by. An overlay gives `colours` in drawing order, a point's position among them,
// a legend, and words for a sample.

const GREY = "#98a2b0";
const BLANK = "#98a2b066";
const RAMP_STOPS = ["#f0c95a", "#ec9a3c", "#dc5f45", "#ad4597", "#5f4bd0"];
const between = (from, to) => range(6).map((at) => `color-mix(in srgb, ${from}, ${to} ${Math.round((100 * at) / 6)}%)`);
const RAMP = [...RAMP_STOPS.slice(1).flatMap((stop, at) => between(RAMP_STOPS[at], stop)), RAMP_STOPS.at(-1)];
const MOST_LEGEND_ENTRIES = 12;

/** [heading, value, text] for each overlay. A value is a column's position, and for tags also a level's. */
function overlayEntries(map) {
  const density = map.layouts.every((layout) => layout.density) ? [["Map", "density", "Density"]] : [];
  const plain = record.columns.flatMap(({ kind, origin, name }, at) =>
    kind === "tags" ? [] : [[ORIGINS[origin], `${at}`, name]],
  );
  const tags = record.columns.flatMap(({ kind, levels, name }, at) =>
    kind === "tags" ? levels.map((level, n) => [name, `${at}.${n}`, `${name}: ${level}`]) : [],
  );
  return [...density, ...plain, ...tags];
}

function rampLegend(low, high) {
  const ramp = html("span", { class: "ramp", style: `background: linear-gradient(to right, ${RAMP_STOPS})` });
  return html("li", {}, low, ramp, high);
}

/** A legend entry that selects its samples. */
function levelEntry(column, level, colour) {
  const onclick = () => {
    const chosen = state.columns.length === 1 && state.columns[0] === column.id && state.levels[0] === level;
    choose({ ...NO_SELECTION, ...(chosen ? {} : { columns: [column.id], levels: [level] }) });
  };
  return html("li", {}, html("button", { class: "link", onclick }, swatch(colour), level));
}

const plainEntry = (colour, text) => html("li", {}, swatch(colour), text);
const rampPosition = (share) => 1 + Math.round(clamp(share, 0, 1) * (RAMP.length - 1));

function numberOverlay(map, column) {
  const values = Float64Array.from(map.samples.map((sample) => column.values[sample]).filter(present)).sort();
  // A few extreme values would otherwise leave all the rest one colour.
  const trimmed = [0.01, 0.99].map((share) => values[Math.round(share * (values.length - 1))]);
  const [low, high] = trimmed[0] < trimmed[1] ? trimmed : [values[0], values.at(-1)];
  const ends = [
    (low > values[0] ? "≤ " : "") + written(low, column.unit),
    (high < values.at(-1) ? "≥ " : "") + written(high, column.unit),
  ];
  return {
    colours: [BLANK, ...RAMP],
    position: (point) => {
      const value = column.values[map.samples[point]];
      return present(value) ? rampPosition((value - low) / (high - low || 1)) : 0;
    },
    legend: [
      values.length > 0 && rampLegend(...ends),
      values.length < map.samples.length && plainEntry(BLANK, "no value"),
    ],
  };
}

function categoryOverlay(map, column) {
  const counts = new Map(
    [...Map.groupBy(map.samples, (sample) => column.codes[sample])].map(([code, samples]) => [code, samples.length]),
  );
  const levels = range(column.levels.length).filter((level) => counts.has(level));
  const named = levels
    .filter((level) => levels.length <= MOST_LEGEND_ENTRIES || column.colours[level] !== GREY)
    .slice(0, MOST_LEGEND_ENTRIES);
  const drawn = named.toSorted((a, b) => counts.get(b) - counts.get(a)); // the rarest on top
  const positions = column.levels.map((_, level) => drawn.indexOf(level) + 2);
  return {
    colours: [BLANK, GREY, ...drawn.map((level) => column.colours[level])],
    position: (point) => positions[column.codes[map.samples[point]]] ?? 0,
    legend: [
      ...named.map((level) => levelEntry(column, column.levels[level], column.colours[level])),
      levels.length > named.length && plainEntry(GREY, counted(levels.length - named.length, "other")),
      counts.has(-1) && plainEntry(BLANK, "no value"),
    ],
  };
}

function tagOverlay(map, column, level) {
  const members = new Set(column.members[level]);
  const colour = column.colours[level] === GREY ? RAMP_STOPS.at(-1) : column.colours[level];
  return {
    colours: [BLANK, colour],
    position: (point) => +members.has(map.samples[point]),
    legend: [levelEntry(column, column.levels[level], colour), plainEntry(BLANK, "without")],
  };
}

function densityOverlay() {
  return {
    colours: [BLANK, ...RAMP],
    position: (point, layout) => rampPosition(layout.density?.[point] ?? 0),
    legend: [rampLegend("sparse", "dense")],
  };
}

function overlayOf(map, value) {
  const [at, level] = value.split(".");
  const column = record.columns[at];
  if (!column) return densityOverlay();
  const make = { number: numberOverlay, category: categoryOverlay, tags: tagOverlay }[column.kind];
  return { ...make(map, column, level), describe: (sample) => `${column.name}: ${cellText(column, sample) || "none"}` };
}
