// Building elements. Children are nodes or plain text: nothing on this page is ever parsed as HTML.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const role = (name, root) => root.querySelector(`[data-role="${name}"]`);
const range = (count) => Array.from({ length: count }, (_, at) => at);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const breathe = () => new Promise((resolve) => setTimeout(resolve));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const present = (value) => value !== null && value !== undefined && value !== false;
const extent = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(present));
  return element;
}

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (present(value)) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

const html = (tag, attributes = {}, ...children) => furnish(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const swatch = (colour) =>
  svg(
    "svg",
    { width: 10, height: 10, "aria-hidden": "true" },
    svg("rect", { width: 10, height: 10, rx: 2, fill: colour }),
  );

/** Options for a menu from [heading, value, text] entries. */
function grouped(entries) {
  const headings = [...new Set(entries.map(([heading]) => heading))];
  const under = (heading) => entries.filter((entry) => entry[0] === heading);
  return headings.map((label) =>
    html(
      "optgroup",
      { label },
      under(label).map(([, value, text]) => new Option(text, value)),
    ),
  );
}

/** Calls back when an element gets a width (it may start folded away) and whenever that changes. */
function onWidth(element, callback) {
  let known = 0;
  new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width && width !== known) requestAnimationFrame(() => callback((known = width)));
  }).observe(element);
}

/** Opens whatever an element is folded into, and scrolls to it. */
function reveal(element) {
  element.querySelector(":scope > details.folded")?.setAttribute("open", "");
  element.scrollIntoView();
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

const tooltip = document.body.appendChild(html("div", { class: "tooltip", hidden: "" }));

function showTooltip(event, ...content) {
  fill(tooltip, ...content).hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const beside = (at, size, room) => Math.max(4, at + size + 20 > room ? at - size - 12 : at + 14);
  tooltip.style.left = `${beside(event.clientX, width, innerWidth)}px`;
  tooltip.style.top = `${beside(event.clientY, height, innerHeight)}px`;
}

function hideTooltip() {
  tooltip.hidden = true;
}
