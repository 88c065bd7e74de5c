// One item, large, with every version's shapes side by side, a list of them, and the sample's own values.
// The state's `open` is "SOURCE@POSITION"; `zoom` is the part of the image in view, where the reader has moved it.

const lightbox = document.body.appendChild(html("dialog", { class: "lightbox", "aria-label": "Enlarged picture" }));
const enlarged = { address: "", source: "", items: [], at: 0, viewers: [] };
const MOST_LISTED_SHAPES = 300;
let lightboxParts;

/** Each is given the enlarged panel, and returns a button or null. */
const LIGHTBOX_ACTIONS = [];

/** How to list a source's items again, by the word before its colon. */
const ITEM_SOURCES = {
  selection: () => selectedItems(),
  table: () => tableItems(),
  gallery: (path) => galleryItems(path),
  finding: (position) => findingItems(position),
  sample: (sample) => (record.keys[sample] ? [{ panels: [{ sample: +sample }] }] : []),
  object: (object) => (record.objects && object in record.objects.sample ? [objectItem(+object)] : []),
};

function buildLightbox() {
  const button = (text, onclick, attributes) => html("button", { onclick, ...attributes }, text);
  const slider = document.querySelector(".bar .threshold")?.cloneNode(true);
  const turn = (by) => {
    const { items, at, source } = enlarged;
    openLightbox(items, (at + by + items.length) % items.length, source);
  };
  const zoomBy = (factor) => enlarged.viewers[0]?.zoomBy(factor);
  const close = () => choose({ open: "", zoom: "" });
  const group = (label, ...buttons) => html("span", { class: "switch", role: "group", "aria-label": label }, buttons);
  const shown = { "": "Both", label: "Labels", prediction: "Predictions", none: "Neither" };
  const parts = {
    title: html("h2", { "aria-live": "polite" }),
    position: html("span"),
    show: group(
      "Shapes to show",
      ...Object.entries(shown).map(([show, text]) => button(text, () => choose({ show }), { "data-show": show })),
    ),
    zoom: group(
      "Zoom",
      button("+", () => zoomBy(1.6), { "aria-label": "Zoom in" }),
      button("−", () => zoomBy(1 / 1.6), { "aria-label": "Zoom out" }),
      button("Whole image", () => zoomBy(1e-6)),
    ),
    slider,
    list: html("div", { class: "shape-list" }),
    body: html("div"),
  };
  parts.pager = html(
    "span",
    { class: "pager" },
    button("Previous", () => turn(-1)),
    parts.position,
    button("Next", () => turn(1)),
  );
  fill(
    lightbox,
    html("div", { class: "toolbar" }, parts.title, button("Close", close)),
    html("div", { class: "toolbar" }, parts.pager, slider, parts.show, parts.zoom),
    parts.body,
  );
  if (slider) connectSlider(slider);
  lightbox.onclose = () => !lightbox.open && close();
  lightbox.oncancel = close;
  lightbox.onclick = ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = lightbox.getBoundingClientRect();
    if (target === lightbox && (x < left || x > right || y < top || y > bottom)) close();
  };
  lightbox.onkeydown = ({ key, shiftKey, ctrlKey, metaKey, altKey, target }) => {
    if (target.matches("input") || ctrlKey || metaKey || altKey) return;
    const [right, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key] ?? [];
    const factor = { "+": 1.6, "=": 1.6, "-": 1 / 1.6 }[key];
    if (factor) zoomBy(factor);
    else if (shiftKey && present(right)) enlarged.viewers[0]?.panBy(60 * right, 60 * down);
    else if (right) turn(right);
  };
  return parts;
}

function sampleFacts(sample) {
  const facts = record.columns.map((column) => [column.name, cellText(column, sample)]).filter(([, text]) => text);
  return html(
    "dl",
    { class: "facts" },
    facts.map(([name, text]) => html("div", {}, html("dt", {}, name), html("dd", {}, text))),
  );
}

/** Each shape of a picture: pointing at it marks it, and a click zooms to it. */
function shapeList(viewer) {
  const shapes = viewer.showing().filter((shape) => state.show || !(shape[0] === "prediction" && shape[4]));
  const entry = (shape) => {
    const [point, unpoint] = [() => viewer.point(shape), () => viewer.point(null)];
    const outcome = outcomeOf(shape, true);
    const onclick = () => viewer.moveTo(surroundings(boundsOf(shape[2]), viewer.whole, 3));
    const events = { onclick, onpointerenter: point, onfocus: point, onpointerleave: unpoint, onblur: unpoint };
    const words = html("span", {}, `${shortName(shape)} `, html("small", {}, shape[5] || OUTCOMES[outcome]));
    return html("li", {}, html("button", { class: "link", ...events }, outcomeKey(outcome), words));
  };
  const rest = shapes.length - MOST_LISTED_SHAPES;
  const heading = [viewer.panel.caption || viewer.panel.layer, counted(shapes.length, "shape")].filter(Boolean);
  return (
    viewer.shapes.length > 0 && [
      html("h3", {}, heading.join(": ")),
      html("ul", {}, shapes.slice(0, MOST_LISTED_SHAPES).map(entry)),
      rest > 0 && html("p", { class: "small" }, `and ${rest.toLocaleString("en")} more, named on hover`),
    ]
  );
}

const fillShapeList = () => fill(lightboxParts.list, enlarged.viewers.flatMap(shapeList));

/** The reader's zoom, or else the object in question with its surroundings. */
function showView() {
  const zoom = state.zoom.split(",").map(Number);
  const isZoomed = zoom.length === 4 && zoom.every(Number.isFinite) && zoom[2] > 0 && zoom[3] > 0;
  for (const viewer of enlarged.viewers) {
    const { focus, sample } = viewer.panel;
    const usual = focus ? surroundings(focus, viewer.whole, 3) : (bestPicture(sample)?.region ?? viewer.whole);
    viewer.setView(isZoomed ? zoom : usual);
  }
}

function showEnlarged() {
  const { items, at } = enlarged;
  const { panels: given, caption } = items.at(at);
  const layers = layersOf(given[0].sample);
  const panels =
    given.length === 1 && layers.length > 1 ? layers.map((layer) => ({ ...given[0], layer, caption: "" })) : given;
  const samples = [...new Set(panels.map((panel) => panel.sample))];
  const title = samples.map((sample) => record.keys[sample]).join(" and ");
  const roles = new Set(panels.flatMap(rolesIn));
  const offered = roles.size > 1 ? ["", "label", "prediction", "none"] : ["", "none"];
  const show = offered.includes(state.show) ? state.show : "";
  const onMove = (view) => choose({ zoom: view.map((px) => +px.toFixed(1)).join(",") });
  const viewers = (enlarged.viewers = samples.some(canPicture) ? panels.map((one) => new Viewer(one, show, onMove)) : []);
  const masks = panels.map((panel) => maskFor(panel, show)).filter(Boolean);
  const parts = lightboxParts;
  parts.title.textContent = caption && caption !== title ? `${title} · ${caption}` : title;
  parts.position.textContent = `${at + 1} of ${items.length.toLocaleString("en")}`;
  parts.pager.hidden = items.length < 2;
  parts.zoom.hidden = !viewers.length;
  parts.show.hidden = !roles.size;
  for (const button of parts.show.children) {
    button.hidden = !offered.includes(button.dataset.show);
    button.ariaPressed = button.dataset.show === show;
  }
  parts.show.firstChild.textContent = roles.size > 1 ? "Both" : "Shapes";
  parts.show.lastChild.textContent = roles.size > 1 ? "Neither" : "None";
  // Its name stands above each picture, where on a narrow screen it cannot be taken for the next one's.
  const framed = ({ panel, element }) => {
    const name = panel.caption || panel.layer;
    return html("div", { class: "panel" }, name ? html("div", {}, name) : null, element, captionsOf(panel));
  };
  const stage = html("div", { class: "stage" }, html("div", { class: "panels" }, viewers.map(framed)), parts.list);
  fill(
    parts.body,
    viewers.length > 0 && stage,
    masks.length ? maskLegend(masks) : show !== "none" && outcomeLegend(panels, true),
    html("div", { class: "actions" }, LIGHTBOX_ACTIONS.map((action) => action(panels[0]))),
    samples.length === 1 && sampleFacts(samples[0]),
  );
  fillShapeList();
  if (!lightbox.open) lightbox.showModal();
  showView();
}

/** `source` is one of ITEM_SOURCES. Without one, a reload brings back this item alone. */
function openLightbox(items, at, source = "") {
  const { sample, object } = items.at(at).panels[0];
  const address = source ? `${source}@${at}` : `${present(object) ? `object:${object}` : `sample:${sample}`}@0`;
  Object.assign(enlarged, { items, at, source, address });
  if (address === state.open) return showEnlarged();
  choose({ open: address, zoom: "" }, { glides: lightbox.open });
}

const openPanel = (panel) => openLightbox([{ panels: [panel] }], 0);

function followOpen() {
  if (state.open && state.open !== enlarged.address) {
    const [source, position] = state.open.split("@");
    const [kind, detail] = source.split(":");
    const items = Object.hasOwn(ITEM_SOURCES, kind) ? ITEM_SOURCES[kind](detail) : [];
    Object.assign(enlarged, { items, at: Math.max(parseInt(position) || 0, 0), source, address: state.open });
  }
  if (!state.open || enlarged.at >= enlarged.items.length) {
    Object.assign(enlarged, { address: "", viewers: [] });
    return lightbox.close();
  }
  lightboxParts ??= buildLightbox();
  showEnlarged();
}

function connectLightbox() {
  watch(["open", "show"], followOpen);
  watch(["zoom"], showView);
  watch(["step"], () => {
    if (!lightbox.open) return;
    for (const viewer of enlarged.viewers) viewer.followThreshold();
    fillShapeList();
    const { sample, object } = enlarged.viewers[0]?.panel ?? {};
    if (present(object)) lightboxParts.title.textContent = `${record.keys[sample]} · ${objectCaption(object)}`;
  });
}
