// The address is the state: each choice is written to it, and a reload, a link or Back reads it again.

const VIEW_PREFIX = "#view?";
const SETTLING_MS = 150; // browsers limit how often the address may change

let addressTimer = 0;
let lastChanged = "";

/**
 * A view with nothing chosen but a place is a plain anchor, as it is without scripts.
 * @param {Record<string, any>} view
 */
function viewAddress(view = state) {
  const chosen = Object.entries(view).filter(([name, value]) => !isSame(value, UNCHOSEN[name]));
  if (chosen.length === 1 && view.at) return `#${encodeURIComponent(view.at)}`;
  return VIEW_PREFIX + new URLSearchParams(chosen.flatMap(([name, value]) => [value].flat().map((one) => [name, one])));
}

/** @param {"pushState" | "replaceState"} method */
function writeAddress(method) {
  clearTimeout(addressTimer);
  addressTimer = 0;
  // A notebook's frame has no address of its own to change.
  if (location.protocol !== "about:") history[method](null, "", viewAddress());
}

/**
 * Makes a choice. Back undoes it; a run of changes to one thing that glides, such as a slider, counts as one.
 * @param {Record<string, any>} changes
 */
function choose(changes, { glides = false } = {}) {
  const changed = changedFields(changes).filter((name) => name !== "page" || !("search" in changes));
  if (!changedFields(changes).length) return;
  const continues = `${changed}` === lastChanged && (glides || changed.every((name) => GLIDING.has(name)));
  lastChanged = `${changed}`;
  if (addressTimer && !continues) writeAddress("replaceState");
  apply(changes);
  if (!continues) return writeAddress("pushState");
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => writeAddress("replaceState"), SETTLING_MS);
}

function fieldsInAddress() {
  if (location.hash.startsWith(VIEW_PREFIX)) return new URLSearchParams(location.hash.slice(VIEW_PREFIX.length));
  return new URLSearchParams(`at=${location.hash.slice(1)}`);
}

/** Whatever the address leaves out goes back to how it started. */
function readAddress() {
  clearTimeout(addressTimer);
  addressTimer = 0;
  lastChanged = "";
  const given = fieldsInAddress();
  const read = (/** @type {[string, any]} */ [name, usual]) => {
    if (Array.isArray(usual)) return [name, given.getAll(name)];
    const text = given.get(name);
    if (text === null) return [name, usual];
    return [name, typeof usual === "number" ? Math.max(Number.parseInt(text, 10) || 0, 0) : text];
  };
  const view = Object.fromEntries(Object.entries(UNCHOSEN).map(read));
  apply({ ...view, step: Math.min(view.step, (lookups.slider?.steps.length ?? 1) - 1) });
}

/**
 * Copies the link's whole address; where the browser refuses, shows it to be copied by hand.
 * @param {HTMLAnchorElement} link
 * @param {HTMLElement} reply
 */
async function copyLink(link, reply) {
  try {
    await navigator.clipboard.writeText(link.href);
    fill(reply, "Copied");
  } catch {
    const box = html("input", { type: "text", readonly: "", value: link.href, "aria-label": "Link to copy" });
    fill(reply, box);
    box.select();
  }
}
