// Which samples, objects or flips the reader has chosen: what was picked, filtered and put in order.

const SELECTING = ["pick", "columns", "levels", "facets", "search", "order", "list", "step"];
const LABEL_COLUMN = "label";

const isSelecting = () => Boolean(state.pick || state.columns.length || state.facets.length || state.search);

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
  const samples = record.everything.toSorted((a, b) => compare(values[a], values[b], direction));
  return rankings.set(order, samples).get(order);
}

/** 1 for each of the samples, and 0 for the rest. */
function maskOf(samples) {
  const mask = new Uint8Array(record.keys.length);
  for (const sample of samples) mask[sample] = 1;
  return mask;
}

const albumMask = () => maskOf([...record.pictures.keys(), ...record.drawings.keys()]);

/** The same, for the samples that hold some cases. */
function holdersMask(rows) {
  const [mask, { sample }] = [new Uint8Array(record.keys.length), pageCases()];
  for (let at = 0; at < rows.length; at++) mask[sample[rows[at]]] = 1;
  return mask;
}

/** The samples of a pick that pass every filter, in the pick's order. */
function passingSamples(start) {
  const filters = state.columns.map((id, at) => maskOf(samplesAtLevel(columnWithId(id), state.levels[at])));
  if (state.search.trim()) filters.push(maskOf(searchedSamples(state.search)));
  const leftOut = maskOf(start.scored ? record.unscored : []);
  return (start.samples ?? record.everything).filter((sample) => {
    if (leftOut[sample]) return false;
    leftOut[sample] = 1; // a list may name a sample twice
    return filters.every((filter) => filter[sample]);
  });
}

/** The cases within those samples that pass the pick and every facet, in no particular order. */
function passingCases(start, mask) {
  const cases = pageCases();
  const facets = chosenFacets().map(({ facet, level }) => facet.test(level));
  const passes = allOf([...facets, ...(start.objects ? [] : [cases.test(start.query ?? {})])]);
  const { sample } = cases;
  if (start.objects) return start.objects.filter((row) => mask[sample[row]] && passes(row));
  const rows = [];
  for (let row = 0; row < sample.length; row++) if (mask[sample[row]] && passes(row)) rows.push(row);
  return rows;
}

function orderedCases(rows, start) {
  const cases = pageCases();
  if (Object.hasOwn(cases.orders, state.order)) return inOrderOf(cases.orders[state.order][1], rows);
  return start.objects && !start.unranked ? rows : cases.worstFirst(rows);
}

/** The errors among the cases that a selection is about, by sample; null where it is about whole samples. */
function errorsInQuestion(rows, subjects, mask) {
  const cases = pageCases();
  if (!cases || !(rows || subjects.length)) return null;
  const ofSubjects = (label) => passingCases({ query: { label } }, mask);
  const bySample = []; // an array is several times quicker than a Map at this size
  bySample.length = record.keys.length;
  for (const row of rows ?? subjects.flatMap(ofSubjects)) if (cases.isError(row)) (bySample[cases.sample[row]] ??= []).push(row);
  return bySample;
}

function orderedSamples(samples, start, mask, errors) {
  const inOrder = (order) => ranking(order).filter((sample) => mask[sample]);
  if (/^[+-]/.test(state.order)) return inOrder(state.order);
  if (!start.unranked) return samples;
  const worstFirst = record.orderBy ? inOrder(`-${record.orderBy}`) : samples;
  if (!errors) return worstFirst;
  const byCount = highestFirst(worstFirst, (sample) => errors[sample]?.length ?? 0);
  if (!record.flips) return byCount;
  // The commonest kind of loss is the one that the reader has come to see.
  const byKind = Map.groupBy(errors.flat(), (row) => record.flips.kind[row]);
  const [commonest = []] = [...byKind.values()].sort((a, b) => b.length - a.length);
  const bySample = Map.groupBy(commonest, (row) => record.flips.sample[row]);
  return highestFirst(byCount, (sample) => bySample.get(sample)?.length ?? 0);
}

/** Calls once, when its answer is first wanted. */
function lazily(compute) {
  let known;
  return () => (known ??= { value: compute() }).value;
}

/**
 * What passes the pick and every filter. `rows` are its cases, where it is of cases or the explorer lists them;
 * `objects` are the same on a page of objects. `samples` and `rows` are in order.
 */
function select(start) {
  const cases = pageCases();
  const isOfCases = Boolean(cases && (start.query || start.objects || chosenFacets().length));
  const listsCases = Boolean(cases) && (state.list ? state.list === "cases" : isOfCases);
  const passing = passingSamples(start);
  const found = isOfCases || listsCases ? passingCases(start, maskOf(passing)) : null;
  const mask = isOfCases ? holdersMask(found) : maskOf(passing);
  const rows = lazily(() => found && orderedCases(found, start));
  const chosenClasses = state.levels.filter((_, at) => state.columns[at] === LABEL_COLUMN);
  const subjects = [...(start.subjects ?? []), ...chosenClasses];
  const errors = lazily(() => errorsInQuestion(isOfCases ? found : null, subjects, mask));
  const pictured = lazily(() => {
    const inAlbum = albumMask();
    return Map.groupBy(found.filter((row) => inAlbum[cases.sample[row]]), (row) => cases.sample[row]);
  });
  const samples = lazily(() => {
    const keepsCaseOrder = start.objects && !start.unranked;
    const own = keepsCaseOrder ? [...new Set(found.map((row) => cases.sample[row]))] : passing.filter((one) => mask[one]);
    return orderedSamples(own, start, mask, errors());
  });
  return {
    label: start.label,
    query: start.query,
    pair: start.pair,
    subjects,
    mask,
    isOfCases,
    listsCases,
    errors,
    casesIn: (sample) => pictured().get(sample) ?? [],
    get samples() {
      return samples();
    },
    get rows() {
      return rows();
    },
    get objects() {
      return isOfCases && !record.flips ? rows() : null;
    },
  };
}

let lastSelection = {};

/** The reader's selection. It stays the same object for as long as it holds the same. */
function selection() {
  const { chosen } = lastSelection;
  const followsStep = chosen && (chosen.isOfCases || chosen.listsCases || chosen.pair || chosen.subjects.length);
  const asked = JSON.stringify(SELECTING.map((name) => name !== "step" && state[name]));
  if (lastSelection.asked === asked && (lastSelection.step === state.step || !followsStep)) return chosen;
  const start = (state.pick && picked(state.pick)) || { unranked: true };
  lastSelection = { asked, step: state.step, chosen: select(start) };
  return lastSelection.chosen;
}

/** A list whose items are made only when they are shown. */
const itemList = (entries, itemOf) => ({ length: entries.length, at: (position) => itemOf(entries[position]) });

/** Those that can be pictured, and of them first those with pixels. `owners` gives each entry's sample. */
function picturable(entries, owners, isPictured) {
  const [pictured, drawn] = [[], []];
  const inAlbum = albumMask();
  for (let at = 0; at < entries.length; at++) {
    const entry = entries[at];
    const sample = owners[entry];
    if (!inAlbum[sample]) continue;
    if (hasPixels(sample) && isPictured(entry)) pictured.push(entry);
    else if (record.drawings.has(sample)) drawn.push(entry);
  }
  return [...pictured, ...drawn];
}

/** A gallery item for each of the cases that can be pictured. */
function caseItems(rows) {
  const cases = pageCases();
  const isPictured = (row) => bestPicture(cases.sample[row], cases.region(row));
  return itemList(
    picturable(rows, cases.sample, isPictured),
    (row) => ({ ...cases.item(row), note: record.keys[cases.sample[row]] }),
  );
}

/** "2 missed, 1 false detection". */
function tallyOfCases(rows) {
  const [{ kindNames }, kinds] = [pageCases(), pageCases().kinds()];
  const counts = new Uint32Array(kindNames.length);
  for (let at = 0; at < rows.length; at++) counts[kinds[rows[at]]]++;
  const isNoun = (name) => record.flips || name === OUTCOME_NAMES.false;
  const words = (name, count) => (isNoun(name) ? counted(count, name) : `${count.toLocaleString("en")} ${name}`);
  return kindNames.flatMap((name, kind) => (counts[kind] ? [words(name, counts[kind])] : [])).join(", ");
}

/** A chosen sample's picture, with what the selection is about marked in it. */
function sampleItem(sample, chosen = selection()) {
  const { subjects, pair, isOfCases } = chosen;
  const errors = chosen.errors()?.[sample] ?? [];
  const own = isOfCases ? chosen.casesIn(sample) : errors;
  const marked = isOfCases || (record.flips && errors.length) ? own.map(pageCases().region).filter(Boolean) : [];
  return {
    panels: [{ sample, subjects, pair, marked, layer: layersOf(sample).at(-1) }],
    caption: record.keys[sample],
    note: own.length ? tallyOfCases(own) : "",
  };
}

/** A gallery item for each chosen case or sample that can be pictured. */
function selectedItems() {
  const chosen = selection();
  chosen.items ??= chosen.listsCases
    ? caseItems(chosen.rows)
    : itemList(picturable(chosen.samples, record.everything, hasPixels), (sample) => sampleItem(sample, chosen));
  return chosen.items;
}
