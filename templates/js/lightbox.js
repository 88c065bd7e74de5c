// One item, large, with every version's shapes side by side and the sample's own values.

const lightbox = document.body.appendChild(html("dialog", { class: "lightbox", "aria-label": "Enlarged picture" }));
const enlarged = { items: [], at: 0, zoomed: true };
let lightboxParts;

/** Each is given the enlarged panel, and returns a button or null. */
const LIGHTBOX_ACTIONS = [];

function buildLightbox() {
  const toggle = (text, onchange) =>
    html("label", {}, html("input", { type: "checkbox", checked: "", onchange }), text);
  const slider = document.querySelector(".bar .threshold")?.cloneNode(true);
  const parts = {
    title: html("h2", { "aria-live": "polite" }),
    zoom: toggle("Zoom in", ({ target }) => showEnlarged({ zoomed: target.checked })),
    position: html("span"),
    body: html("div"),
  };
  const turn = (by) => showEnlarged({ at: (enlarged.at + by + enlarged.items.length) % enlarged.items.length });
  const button = (text, onclick) => html("button", { onclick }, text);
  const pager = html(
    "span",
    { class: "pager" },
    button("Previous", () => turn(-1)),
    parts.position,
    button("Next", () => turn(1)),
  );
  const shapes = toggle("Shapes", ({ target }) => lightbox.classList.toggle("bare", !target.checked));
  fill(
    lightbox,
    html(
      "div",
      { class: "toolbar" },
      parts.title,
      button("Close", () => lightbox.close()),
    ),
    html("div", { class: "toolbar" }, pager, slider, parts.zoom, shapes),
    parts.body,
  );
  if (slider) connectSlider(slider);
  lightbox.onclick = ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = lightbox.getBoundingClientRect();
    if (target === lightbox && (x < left || x > right || y < top || y > bottom)) lightbox.close();
  };
  lightbox.onkeydown = ({ key, target }) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (by && target.type !== "range") turn(by);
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

function showEnlarged(changes) {
  const { items, at, zoomed } = Object.assign(enlarged, changes);
  const { panels: given, caption } = items[at];
  const layers = layersOf(given[0].sample);
  const panels =
    given.length === 1 && layers.length > 1 ? layers.map((layer) => ({ ...given[0], layer, caption: "" })) : given;
  const samples = [...new Set(panels.map((panel) => panel.sample))];
  const title = samples.map((sample) => record.keys[sample]).join(" and ");
  const heightPx = Math.min(innerHeight * 0.64, (innerWidth * 0.65) / (innerWidth > 820 ? panels.length : 1));
  lightboxParts.title.textContent = caption && caption !== title ? `${title} · ${caption}` : title;
  lightboxParts.position.textContent = `${at + 1} of ${items.length.toLocaleString("en")}`;
  lightboxParts.zoom.hidden = !panels.some((panel) => panel.focus);
  fill(
    lightboxParts.body,
    samples.some(canPicture) &&
      html(
        "div",
        { class: "panels" },
        panels.map((panel) => panelElement(panel, { heightPx, zoomed })),
      ),
    outcomeLegend(panels, true),
    ...LIGHTBOX_ACTIONS.map((action) => action(panels[0])),
    samples.length === 1 && sampleFacts(samples[0]),
  );
}

function openLightbox(items, at) {
  lightboxParts ??= buildLightbox();
  showEnlarged({ items, at });
  lightbox.showModal();
}
