// Grids of pictures, and the galleries that the sections ask for.

const MORE_PICTURES = 24;

const areZoomed = (items) => items.some(({ panels }) => panels[0].focus);

/** Items `from` to `to` as a grid. Each opens the lightbox, which steps through them all. */
function itemGrid(items, from, to) {
  const card = (item, at) => {
    const key = record.keys[item.panels[0].sample];
    const label = `Enlarge ${key}`;
    const button = { class: "panels", "aria-label": label, onclick: () => openLightbox(items, from + at) };
    const caption = item.caption ? html("figcaption", {}, item.caption) : null;
    return html(
      "figure",
      { class: "gallery-item" },
      html(
        "button",
        button,
        item.panels.map((panel) => panelElement(panel, { outcomeStated: item.states_outcome })),
      ),
      caption,
    );
  };
  const shown = items.slice(from, to);
  const widest = Math.max(1, ...shown.map((item) => item.panels.length));
  const aspects = shown.map(({ panels }) => wholeOf(panels[0].sample)).map(([, , width, height]) => width / height);
  const aspect = areZoomed(shown) ? 1 : clamp(aspects.sort((a, b) => a - b)[aspects.length >> 1] || 1, 0.8, 2);
  return html(
    "div",
    {
      class: `items ${areZoomed(shown) && items.length > 4 ? "zoomed" : ""}`,
      style: `--panels: ${widest}; --aspect: ${aspect}`,
    },
    shown.map(card),
  );
}

function fillGallery(box, count) {
  const wanted = blockAt(box.dataset.gallery)?.items ?? [];
  const pictured = wanted.filter(({ panels }) => panels.every((panel) => bestPicture(panel.sample, panel.focus)));
  const items = pictured.length
    ? pictured
    : wanted.filter(({ panels }) => panels.every((panel) => record.drawings.has(panel.sample)));
  const inWholeRows = areZoomed(items) ? 12 : items[0]?.panels.length > 1 ? 6 : 8;
  count ??= innerWidth > 600 ? inWholeRows : inWholeRows / 2;
  const rest = items.length - count;
  const showMore = () => {
    fillGallery(box, count + MORE_PICTURES);
    all(".panels", box)[count].focus({ preventScroll: true });
  };
  const unpictured = wanted.filter((item) => !items.includes(item));
  const names = ({ panels }) => [...new Set(panels.map((panel) => record.keys[panel.sample]))].join(", ");
  const entry = (item) => html("li", {}, [names(item), item.caption].filter(Boolean).join(": "));
  const summary = `${counted(unpictured.length, "example")} with no picture in this file`;
  fill(
    box,
    outcomeLegend(items.slice(0, count).flatMap((item) => item.panels)),
    itemGrid(items, 0, count),
    rest > 0 &&
      html("button", { class: "link more", onclick: showMore }, `Show more (${rest.toLocaleString("en")} left)`),
    unpictured.length > 0 &&
      html(
        "details",
        { class: "numbers" },
        html("summary", {}, summary),
        html("ul", { class: "small" }, unpictured.map(entry)),
      ),
  );
}

/** The first few of a finding's samples, beside it in the summary. */
function addGlimpse(links) {
  const samples = findingSelection(links.dataset.finding)?.samples?.filter(hasPixels) ?? [];
  const items = samples.map((sample) => ({ panels: [{ sample, layer: layersOf(sample).at(-1) }] }));
  const thumbnail = ({ panels: [panel] }, at) => {
    const onclick = () => openLightbox(items, at);
    const picture = pictureOf(panel);
    picture.setAttribute("preserveAspectRatio", "xMidYMid slice");
    return html("button", { class: "panels", "aria-label": `Enlarge ${record.keys[panel.sample]}`, onclick }, picture);
  };
  if (samples.length) links.prepend(html("div", { class: "glimpse" }, items.slice(0, 3).map(thumbnail)));
}

function connectPictures() {
  all(".findings > ol [data-finding]").forEach(addGlimpse);
  all("[data-gallery]").forEach((box) => fillGallery(box));
  watch(["step"], () => all(".picture").forEach((picture) => picture.followThreshold()));
}
