// What the reader has chosen. address.js mirrors it in the address, so that a view has a link of its own.

const UNCHOSEN = {
  step: lookups.slider?.start ?? 0,
  pick: "", // what was clicked: see picks.js
  columns: [], // filters: each column's id, with the level at the same position
  levels: [],
  facets: [], // filters of objects or flips: see cases.js
  search: "",
  order: "", // a column's id after + or -, or one of the orders of cases
  list: "", // "samples" or "cases"; by default, whichever was counted
  view: "",
  overlay: "",
  page: 0,
  sorts: [], // of the sections' tables: see tables.js
  series: [], // chosen in the charts' menus, as "SECTION.BLOCK=POSITION"
  matrixClass: "",
  open: "", // in the lightbox
  zoom: "",
  show: "",
  at: "", // the id of the last place that a link led to
};
const NO_SELECTION = { pick: "", columns: [], levels: [], facets: [], search: "", order: "", list: "", page: 0 };
const GLIDING = new Set(["step", "search", "zoom"]);
const state = { ...UNCHOSEN };
const watchers = [];

/** Adds a field to the state and the address. Call it as a script loads; `usual` is a text, a whole number or a list. */
function addToState(name, usual) {
  state[name] = UNCHOSEN[name] = usual;
  GLIDING.add(name);
}

/** Calls back now, and after each change to one of the named fields. */
function watch(names, callback) {
  watchers.push({ names, callback });
  callback();
}

/** Like `watch`, but while the element is out of sight its updates wait, so that what is in sight answers sooner. */
function watchInView(element, names, callback) {
  let [isInView, isStale] = [true, false];
  const catchUp = () => {
    if (isStale) callback();
    isStale = false;
  };
  watch(names, () => {
    isStale = true;
    if (isInView) catchUp();
  });
  const onCrossing = (entries) => (isInView = entries.at(-1).isIntersecting) && catchUp();
  new IntersectionObserver(onCrossing, { rootMargin: "300px" }).observe(element);
  addEventListener("beforeprint", catchUp);
}

const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const changedFields = (changes) => Object.keys(changes).filter((name) => !isSame(changes[name], state[name]));

function apply(changes) {
  const changed = changedFields(changes);
  Object.assign(state, changes);
  for (const { names, callback } of watchers) if (names.some((name) => changed.includes(name))) callback();
}
