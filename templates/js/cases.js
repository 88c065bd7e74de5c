// What the explorer lists beside samples: a report's objects, or a diff's flips. Either is a table of cases.

const MOST_SORTED = 20_000;

/**
 * @typedef {object} Facet A way to filter cases.
 * @property {string} id
 * @property {string} name
 * @property {[string, string][]} levels An id and a name for each.
 * @property {(level: string) => (row: number) => boolean} test
 *
 * @typedef {object} Cases
 * @property {string} heading What the explorer's switch calls them.
 * @property {number[]} sample For each row.
 * @property {Facet[]} facets
 * @property {(query: any) => (row: number) => boolean} test
 * @property {(row: number) => boolean} isError
 * @property {(rows: number[]) => number[]} worstFirst
 * @property {Record<string, [string, (row: number) => number]>} orders A name, and what is put highest first.
 * @property {(rows: number[]) => string} noun
 * @property {string[]} kindNames What can become of a case.
 * @property {() => ArrayLike<number>} kinds For each row, a position among those.
 * @property {(row: number) => Region | null} region
 * @property {(row: number) => Item} item
 */

/**
 * Highest first, to a precision of one part in a million of the range; ties keep their order.
 * Keys and positions are packed into one typed array, which sorts several times faster than a comparator.
 * @param {number[]} rows
 * @param {(row: number) => number} key
 */
function highestFirst(rows, key) {
  const packed = new Float64Array(rows.length);
  let [low, high] = [Infinity, -Infinity];
  for (let at = 0; at < rows.length; at++) {
    packed[at] = key(rows[at]);
    low = Math.min(low, packed[at]);
    high = Math.max(high, packed[at]);
  }
  const scale = 2 ** 20 / (high - low || 1);
  for (let at = 0; at < rows.length; at++) packed[at] = Math.round((high - packed[at]) * scale) * rows.length + at;
  packed.sort();
  return rows.map((_, at) => rows[packed[at] % rows.length]);
}

/** @type {Map<(row: number) => number, Uint32Array>} */
const caseRankings = new Map();

/**
 * Every case, highest first. It is kept, so the key must not depend on the slider.
 * @param {(row: number) => number} key
 */
function caseRanking(key) {
  const ranked = caseRankings.get(key) ?? Uint32Array.from(highestFirst(range(pageCases()?.sample.length), key));
  caseRankings.set(key, ranked);
  return ranked;
}

/**
 * Many rows are picked out of the kept ranking, which is quicker than sorting them.
 * @param {(row: number) => number} key
 * @param {number[]} rows
 */
function inOrderOf(key, rows) {
  if (rows.length < MOST_SORTED) return highestFirst(rows, key);
  const ranked = caseRanking(key);
  const isWanted = new Uint8Array(ranked.length);
  for (let at = 0; at < rows.length; at++) isWanted[rows[at]] = 1;
  const ordered = [];
  for (let at = 0; at < ranked.length; at++) if (isWanted[ranked[at]]) ordered.push(ranked[at]);
  return ordered;
}

/** Sorts a long table in each of its orders ahead of the reader, letting the page answer in between. */
async function rankAhead() {
  const cases = pageCases();
  if (!cases || record.flips || cases.sample.length < MOST_SORTED) return;
  await breathe();
  cases.worstFirst(range(MOST_SORTED));
  for (const [, key] of Object.values(cases.orders)) {
    await breathe();
    caseRanking(key);
  }
}

/**
 * @param {string[]} classes
 * @param {number[]} labels
 * @returns {Facet}
 */
function classFacet(classes, labels) {
  const used = [...new Set(labels)].filter((label) => label >= 0).map((label) => classes[label]);
  return {
    id: "class",
    name: "Class",
    levels: used.sort(collator.compare).map((name) => [name, name]),
    test: (name) => {
      const label = classes.indexOf(name);
      return (row) => label >= 0 && labels[row] === label;
    },
  };
}

/**
 * Whether an object is in a cell of the confusion matrix. Each case is in one cell, as its label where it has one.
 * @param {number[]} cell
 * @returns {(object: number) => boolean}
 */
function cellTest([labelled, predicted]) {
  const { label } = record.objects;
  if (labelled < 0) return (row) => label[row] === predicted && objectOutcome(row) === "false" && rivalOf(row) < 0;
  const outcome = labelled === predicted ? "found" : "missed";
  const seenAs = (/** @type {number} */ row) => (outcome === "found" ? labelled : (label[rivalOf(row)] ?? -1));
  return (row) => label[row] === labelled && objectOutcome(row) === outcome && seenAs(row) === predicted;
}

/**
 * Each error is one object: the false detection, or the label where nothing came near it.
 * @param {string} id
 * @returns {(object: number) => boolean}
 */
function errorTest(id) {
  const { errors } = record.objects;
  const error = errors.findIndex((kind) => kind.id === id);
  return (row) => error >= 0 && objectError(row) === error && (error === errors.length - 1 || isDetection(row));
}

/** @returns {Cases} */
function objectCases() {
  const table = record.objects;
  const isScored = table.outcome.some((outcome) => OBJECT_OUTCOMES[outcome] === "found") || record.scoredName !== "";
  const side = (/** @type {number} */ row) => Math.sqrt(table.width[row] * table.height[row]);
  const isError = (/** @type {number} */ row) => {
    const outcome = objectOutcome(row);
    return outcome === "missed" || outcome === "false";
  };
  /** Sure false detections and labels with no trace come first; among equals, the larger. */
  const badness = (/** @type {number} */ row) => {
    const score = table.score[row] ?? 0;
    return (isDetection(row) ? score : 1 - score) + Math.min(side(row), 900) / 1e6;
  };
  /** Errors, then found objects, then the rest. */
  const worstFirst = (/** @type {number[]} */ rows) => {
    /** @type {number[][]} */
    const [errors, found, rest] = [[], [], []];
    const tiers = OBJECT_OUTCOMES.map((id) =>
      id === "found" ? found : ["missed", "false"].includes(id) ? errors : rest,
    );
    const [ordered, codes] = [inOrderOf(badness, rows), outcomeCodes(state.step)];
    for (let at = 0; at < ordered.length; at++) tiers[codes[ordered[at]]].push(ordered[at]);
    return errors.concat(found, rest);
  };
  const byClass = classFacet(table.classes, table.label);
  /** @type {Facet[]} */
  const byOutcome = [
    {
      id: "outcome",
      name: "Outcome",
      levels: OBJECT_OUTCOMES.slice(0, -1).map((id) => [id, OUTCOME_NAMES[id]]),
      test: (id) => {
        const [codes, code] = [outcomeCodes(state.step), OBJECT_OUTCOMES.indexOf(id)];
        return (row) => codes[row] === code;
      },
    },
    { id: "error", name: "Error type", levels: table.errors.map(({ id, name }) => [id, name]), test: errorTest },
  ];
  /** @type {Facet[]} */
  const byTrait = table.traits.map(({ id, name, levels, codes }) => ({
    id,
    name,
    levels: levels.map((level, code) => [`${code}`, level]),
    test: (code) => (row) => codes[row] === +code,
  }));
  /** @type {Cases["orders"]} */
  const byScore = {
    confident: ["Most confident first", (row) => table.score[row] ?? -1],
    doubtful: ["Least confident first", (row) => -(table.score[row] ?? -1)],
  };
  return {
    heading: "Objects",
    sample: table.sample,
    facets: [byClass, ...(isScored ? byOutcome : []), ...byTrait.slice(0, 1)],
    test: ({ label, outcomes, error, trait, cell }) => {
      /** @type {((row: number) => boolean)[]} */
      const tests = [];
      if (label) tests.push(byClass.test(label));
      if (trait) tests.push(byTrait.find(({ id }) => id === trait[0])?.test(trait[1]) ?? (() => false));
      if (cell) tests.push(cellTest(cell));
      if (error) tests.push(errorTest(error));
      const codes = outcomeCodes(state.step);
      const isWanted = OBJECT_OUTCOMES.map((id) => (outcomes ? outcomes.includes(id) : id !== "faint"));
      tests.unshift((row) => isWanted[codes[row]]);
      return allOf(tests);
    },
    isError,
    worstFirst,
    orders: {
      ...(isScored ? byScore : {}),
      large: ["Largest first", side],
      small: ["Smallest first", (row) => -side(row)],
    },
    noun: () => "object",
    kindNames: OBJECT_OUTCOMES.map((id) => OUTCOME_NAMES[id]),
    kinds: () => outcomeCodes(state.step),
    region: boxOf,
    item: (row) => objectItem(row),
  };
}

/** @returns {Cases} */
function flipCases() {
  const table = record.flips;
  const kindName = (/** @type {FlipTable["kinds"][0]} */ { name, noun }) => `${name} ${noun}`;
  const isError = (/** @type {number} */ row) => !table.kinds[table.kind[row]].better;
  const byClass = classFacet(table.classes, table.label);
  /** @type {Facet} */
  const byKind = {
    id: "flip",
    name: "Change",
    levels: table.kinds.map((kind) => [kind.id, `${kindName(kind)}s`]),
    test: (id) => (row) => table.kinds[table.kind[row]].id === id,
  };
  return {
    heading: "Flips",
    sample: table.sample,
    facets: [byKind, byClass].filter((facet) => facet.levels.length),
    test: ({ kind, label }) => allOf([...(kind ? [byKind.test(kind)] : []), ...(label ? [byClass.test(label)] : [])]),
    isError,
    worstFirst: (rows) => highestFirst(rows, (row) => +isError(row)),
    orders: {},
    noun: (rows) => {
      const kinds = new Set(rows.map((row) => table.kind[row]));
      return kinds.size === 1 ? kindName(table.kinds[table.kind[rows[0]]]) : "flip";
    },
    kindNames: table.kinds.map(kindName),
    kinds: () => table.kind,
    region: (row) => table.region[row],
    item: (row) => {
      const [sample, focus] = [table.sample[row], table.region[row]];
      const subjects = table.label[row] < 0 ? [] : [table.classes[table.label[row]]];
      return {
        panels: ["old", "new"].map((layer) => ({ sample, focus, layer, subjects })),
        caption: [kindName(table.kinds[table.kind[row]]), table.caption[row]].filter(Boolean).join(": "),
      };
    },
  };
}

/**
 * @param {((row: number) => boolean)[]} tests
 * @returns {(row: number) => boolean}
 */
function allOf(tests) {
  return tests.length ? tests.reduce((earlier, test) => (row) => earlier(row) && test(row)) : () => true;
}

/** @type {Cases | null | undefined} */
let knownCases;

/** Null on a page that has neither. */
function pageCases() {
  if (knownCases === undefined) knownCases = record.flips ? flipCases() : record.objects ? objectCases() : null;
  return knownCases;
}

/** The facets that the reader has chosen, which the state holds as "FACET=LEVEL". */
function chosenFacets() {
  return (pageCases()?.facets ?? []).flatMap((facet) => {
    const entry = state.facets.find((one) => one.startsWith(`${facet.id}=`));
    return entry ? [{ facet, level: entry.slice(facet.id.length + 1) }] : [];
  });
}

/**
 * @param {string} id
 * @param {string} level Empty for any.
 */
function setFacet(id, level) {
  const others = state.facets.filter((entry) => !entry.startsWith(`${id}=`));
  choose({ facets: level ? [...others, `${id}=${level}`] : others, page: 0 });
}
