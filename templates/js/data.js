// The data embedded in the file. Fields at their default are left out of it, and are put back here.

async function decode(element, fallback) {
  if (!element) return fallback;
  if (element.dataset.encoding !== "gzip") return JSON.parse(element.textContent);
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const part = (name, fallback) => decode(document.querySelector(`script[data-part="${name}"]`), fallback);
const lookups = await decode(document.getElementById("lookups"));

/** Filled by `loadRecord`. Pictures and drawings are listed by sample. */
const record = {};

async function loadRecord() {
  const [page, table, pictures, drawings, objects, flips] = await Promise.all([
    part("page", {}),
    part("samples", {}),
    part("pictures", []),
    part("drawings", []),
    part("objects", null),
    part("flips", null),
  ]);
  const blank = { values: [], unit: "number", levels: [], codes: [], members: [] };
  // A page with very many samples lists only some, which keep their numbers; the others are holes.
  const spread = (entries = []) => {
    if (!table.listed || !entries.length) return entries;
    const whole = new Array(table.listed.at(-1) + 1);
    for (const [at, sample] of table.listed.entries()) whole[sample] = entries[at];
    return whole;
  };
  const whole = (column) => ({ ...blank, ...column, values: spread(column.values), codes: spread(column.codes) });
  Object.assign(record, {
    page,
    objects,
    flips,
    unscored: table.unscored ?? [],
    scoredName: table.scored_name ?? "",
    keys: spread(table.keys),
    isAbridged: Boolean(table.listed),
    everything: table.listed ?? range(table.keys?.length ?? 0),
    noun: table.noun ?? "image",
    orderBy: table.order_by ?? "",
    columns: (table.columns ?? []).map((column, at) => ({ ...whole(column), colours: lookups.colours[at] })),
    pictures: Map.groupBy(pictures, (picture) => picture.sample),
    drawings: Map.groupBy(drawings, (drawing) => drawing.sample),
  });
}

/** The heading that menus list a column under. */
const ORIGINS = { dataset: "Dataset", metadata: "Metadata", image: "Image", model: "Model", estimated: "Estimated" };

const columnWithId = (id) => record.columns.find((column) => column.id === id);

function blockAt(path) {
  const [section, block] = path.split(".");
  return record.page.sections?.[section]?.blocks[block];
}

/** What filters and selections call a column's levels. */
const levelIds = (column) => column.level_ids ?? column.levels;

function samplesAtLevel(column, name) {
  const level = column ? Math.max(levelIds(column).indexOf(name), column.levels.indexOf(name)) : -1;
  if (level < 0) return [];
  if (column.kind === "tags") return column.members[level];
  return record.everything.filter((sample) => column.codes[sample] === level);
}

const NUMBER_STYLES = {
  fraction: { style: "percent", minimumFractionDigits: 1 },
  count: { maximumFractionDigits: 0 },
  number: { maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" },
};
const numberFormats = new Map(
  Object.entries(NUMBER_STYLES).map(([unit, style]) => [unit, new Intl.NumberFormat("en", style)]),
);

/** Writes one sample's own value. The report's figures come ready written. */
function written(value, unit, places) {
  if (!present(value)) return "n/a";
  const honest = unit === "fraction" && value > 0 && value < 1 ? clamp(value, 0.001, 0.999) : value;
  const number = unit === "points" ? value * 100 : honest;
  const text = places
    ? number.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places })
    : (numberFormats.get(unit) ?? numberFormats.get("number")).format(number);
  return (value > 0 && (unit === "points" || unit === "change") ? "+" : "") + text.replace("-", "−");
}

/** Writes some samples' cells of a column, numbers with the same decimals all the way down. */
function columnTexts(column, samples) {
  const texts = samples.map((sample) => cellText(column, sample));
  if (column.kind !== "number") return texts;
  const decimals = (text) => text.match(/\.(\d+)$/)?.[1].length ?? 0;
  const places = Math.max(...texts.map(decimals));
  const plain = !places || places > 4 || column.unit === "fraction";
  return samples.map((sample, at) => (plain ? texts[at] : written(column.values[sample], column.unit, places)));
}

function tagsOf(column, sample) {
  if (!column.bySample) {
    column.bySample = record.keys.map(() => []);
    column.members.forEach((samples, level) =>
      samples.forEach((member) => column.bySample[member].push(column.levels[level])),
    );
  }
  return column.bySample[sample];
}

function cellText(column, sample) {
  if (column.kind === "number") return written(column.values[sample], column.unit);
  return column.kind === "tags" ? tagsOf(column, sample).join(", ") : (column.levels[column.codes[sample]] ?? "");
}
