// What the reader has chosen. It is mirrored in the address, so that a view has a link of its own.

const VIEW_PREFIX = "#view?";
const UNCHOSEN = {
  step: lookups.slider?.start ?? 0,
  pick: "", // what was clicked: see selections.js
  columns: [], // filters: each column's id, with the level at the same position
  levels: [],
  search: "",
  order: "", // a column's id, after + or -
  view: "",
  overlay: "",
  page: 0,
};
const NO_SELECTION = { pick: "", columns: [], levels: [], search: "", order: "", page: 0 };
const state = { ...UNCHOSEN };
const watchers = [];

/** Adds a field to the state and the address. Call it as a script loads; `usual` is a text, a whole number or a list. */
function addToState(name, usual) {
  state[name] = UNCHOSEN[name] = usual;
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

function apply(changes) {
  const changed = Object.keys(changes).filter((name) => JSON.stringify(changes[name]) !== JSON.stringify(state[name]));
  Object.assign(state, changes);
  for (const { names, callback } of watchers) if (names.some((name) => changed.includes(name))) callback();
}

let addressTimer;

/** With `remember`, the browser's Back button returns to the view before. */
function choose(changes, { remember = false } = {}) {
  apply(changes);
  clearTimeout(addressTimer);
  if (remember) setAddress("pushState", viewAddress());
  else addressTimer = setTimeout(() => setAddress("replaceState", viewAddress()), 150);
}

function setAddress(method, hash) {
  // A notebook's frame has no address of its own to change.
  if (location.protocol !== "about:") history[method](null, "", hash);
}

function viewAddress() {
  const chosen = Object.entries(state).filter(([name, value]) => value !== UNCHOSEN[name]);
  return VIEW_PREFIX + new URLSearchParams(chosen.flatMap(([name, value]) => [value].flat().map((one) => [name, one])));
}

/** Returns whether the address names a view. */
function readAddress() {
  if (!location.hash.startsWith(VIEW_PREFIX)) return false;
  const given = new URLSearchParams(location.hash.slice(VIEW_PREFIX.length));
  const read = ([name, usual]) => {
    if (Array.isArray(usual)) return [name, given.getAll(name)];
    if (!given.has(name)) return [name, usual];
    return [name, typeof usual === "number" ? Math.max(parseInt(given.get(name)) || 0, 0) : given.get(name)];
  };
  const view = Object.fromEntries(Object.entries(UNCHOSEN).map(read));
  apply({ ...view, step: Math.min(view.step, (lookups.slider?.steps.length ?? 1) - 1) });
  return true;
}
