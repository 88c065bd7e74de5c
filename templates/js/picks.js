// What a click stands for. A pick is one of:
//   finding.N    figure.N    sample.N    SECTION.BLOCK.ROW    SECTION.BLOCK.ROW.SERIES    KIND:... (see PICKS)

/**
 * Further kinds of pick, by the word before the first colon.
 * @type {Record<string, (pick: string) => Picked | null>}
 */
const PICKS = {};

/** @type {Map<string, number> | undefined} */
let samplesByKey;

/**
 * @param {string | number} position
 * @returns {Picked | null}
 */
function findingSelection(position) {
  const finding = record.page.findings?.[position];
  if (!finding) return null;
  samplesByKey ??= new Map(record.everything.map((sample) => [record.keys[sample], sample]));
  const samples = (finding.samples ?? []).map((/** @type {string} */ key) => samplesByKey?.get(key)).filter(present);
  return { label: finding.message, samples, subjects: finding.classes };
}

/**
 * From a `Selection` of reportgen/core/sections.py.
 * @param {any} stored
 * @returns {Picked | null}
 */
function storedSelection(stored) {
  if (!stored) return null;
  const { label, samples, column, value, scored, ranked, classes, objects, flips } = stored;
  if (objects && !record.objects) return holdersOf(stored);
  const query = record.flips ? flips : record.objects ? objects : undefined;
  const everyOrNone = query || scored ? undefined : [];
  return {
    label,
    samples: samples ?? (column ? samplesAtLevel(columnWithId(column), value ?? "") : everyOrNone),
    scored,
    unranked: !(ranked || query?.rows),
    subjects: classes ?? (column === LABEL_COLUMN ? [value] : []),
    query,
    objects: query?.rows,
  };
}

/**
 * Where the size budget left out the table of objects, the images that hold them stand in, as far as they are known.
 * @param {any} stored
 * @returns {Picked}
 */
function holdersOf({ label, scored, objects }) {
  const [column, level] = objects.label ? [LABEL_COLUMN, objects.label] : ["error-type", objects.error];
  if (!level) return unlisted(label);
  const samples = samplesAtLevel(columnWithId(column), level);
  const subjects = objects.label ? [objects.label] : [];
  return { label: `${label}: the images that hold them`, samples, scored, subjects, unranked: true };
}

/** @param {string} label */
const unlisted = (label) => ({ label: `${label}: this file had no room to list objects`, samples: [] });

/**
 * One series' share of a bar.
 * @param {any} bars
 * @param {string} row
 * @param {string} series
 * @returns {Picked | null}
 */
function barSelection(bars, row, series) {
  const whole = storedSelection(bars.selections?.[row]);
  const level = bars.series?.[series]?.name;
  if (!whole || !bars.series_column || !level) return whole;
  const inSeries = maskOf(samplesAtLevel(columnWithId(bars.series_column), level));
  const samples = (whole.samples ?? record.everything).filter((sample) => inSeries[sample]);
  return { ...whole, label: `${whole.label} in ${level}`, samples };
}

/**
 * @param {any} stored
 * @param {any} section
 */
function tableSelection(stored, section) {
  if (!stored?.cell) return storedSelection(stored);
  const matrix = section.blocks.find((/** @type {any} */ block) => block.kind === "matrix");
  return cellSelection(matrix, stored.cell[0] * matrix.columns.length + stored.cell[1]);
}

/**
 * @param {string} pick
 * @returns {Picked | null}
 */
function picked(pick) {
  const [kind] = pick.split(":");
  if (Object.hasOwn(PICKS, kind)) return PICKS[kind](pick);
  const [first, second, row, series] = pick.split(".");
  if (first === "sample") return record.keys[+second] ? { label: record.keys[+second], samples: [+second] } : null;
  if (first === "finding") return findingSelection(second);
  if (first === "figure") return storedSelection(record.page.figures?.[second]?.selection);
  const block = blockAt(pick);
  switch (block?.kind) {
    case "matrix":
      return cellSelection(block, +row);
    case "bars":
      return barSelection(block, row, series);
    case "forest":
      return storedSelection(block.rows[row]?.selection);
    case "figures":
      return tableSelection(block.items[row]?.selection, record.page.sections?.[first]);
    case "gallery":
      return storedSelection(block.selection);
    default:
      return tableSelection(block?.selections?.[row], record.page.sections?.[first]);
  }
}
