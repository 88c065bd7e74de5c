// Grids of pictures, and the galleries that the sections ask for.

const MORE_PICTURES = 24;

const areZoomed = (items) => items.some(({ panels }) => panels[0].focus);
const itemsBetween = (items, from, to) => range(Math.max(Math.min(to, items.length) - from, 0)).map((at) => items.at(from + at));

/** Items `from` to `to` as a grid. Each opens the lightbox, which steps through them all and names their `source`. */
function itemGrid(items, from, to, source = "") {
  const card = (item, at) => {
    const key = record.keys[item.panels[0].sample];
    const label = `Enlarge ${key}`;
    const button = { class: "panels", "aria-label": label, onclick: () => openLightbox(items, from + at, source) };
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
      item.note ? html("div", { class: "item-note" }, item.note) : null,
    );
  };
  const shown = itemsBetween(items, from, to);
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

/** A gallery's own examples; but once the slider has moved, a gallery of objects shows what they now are. */
function galleryItems(path) {
  const block = blockAt(path);
  if (followsSlider(block) && hasMoved()) return caseItems(glaringFirst(galleryCases(block)));
  const wanted = block?.items ?? [];
  const pictured = wanted.filter(({ panels }) => panels.every((panel) => bestPicture(panel.sample, panel.focus)));
  return pictured.length
    ? pictured
    : wanted.filter(({ panels }) => panels.every((panel) => record.drawings.has(panel.sample)));
}

/** As the galleries' titles have it: false detections by confidence, and labels by size. */
function glaringFirst(objects) {
  const { confident, large } = pageCases().orders;
  return highestFirst(objects, (objects.every(isDetection) ? confident : large)[1]);
}

const followsSlider = (gallery) => Boolean(gallery?.selection?.objects && record.objects && lookups.slider);

/** The rows of the cases that a gallery shows examples of, whatever the explorer's filters. */
function galleryCases(gallery) {
  const { query, scored, samples } = storedSelection(gallery.selection);
  const [cases, inside] = [pageCases(), maskOf(samples ?? record.everything)];
  for (const sample of scored ? record.unscored : []) inside[sample] = 0;
  const passes = cases.test(query);
  return range(cases.sample.length).filter((row) => inside[cases.sample[row]] && passes(row));
}

/** Leads to all that a gallery shows examples of. */
function showAllButton(path) {
  const block = blockAt(path);
  const start = storedSelection(block?.selection);
  const count = start?.query ? galleryCases(block).length : start?.samples?.length;
  const text = `Show all ${count?.toLocaleString("en")} in the explorer`;
  return count > 0 && html("button", { class: "link more", "data-pick": `${path}.0` }, text);
}

function fillGallery(box, count) {
  const path = box.dataset.gallery;
  const items = galleryItems(path);
  const first = itemsBetween(items, 0, 12);
  const inWholeRows = areZoomed(first) ? 12 : first[0]?.panels.length > 1 ? 6 : 8;
  count ??= innerWidth > 600 ? inWholeRows : inWholeRows / 2;
  const rest = items.length - count;
  const showMore = () => {
    fillGallery(box, count + MORE_PICTURES);
    all(".panels", box)[count].focus({ preventScroll: true });
  };
  const unpictured = Array.isArray(items) ? (blockAt(path)?.items ?? []).filter((item) => !items.includes(item)) : [];
  const names = ({ panels }) => [...new Set(panels.map((panel) => record.keys[panel.sample]))].join(", ");
  const entry = (item) => html("li", {}, [names(item), item.caption].filter(Boolean).join(": "));
  const summary = `${counted(unpictured.length, "example")} with no picture in this file`;
  fill(
    box,
    outcomeLegend(itemsBetween(items, 0, count).flatMap((item) => item.panels)),
    !Array.isArray(items) && html("p", { class: "small" }, `At threshold ${thresholdText()}.`),
    itemGrid(items, 0, count, `gallery:${path}`),
    rest > 0 &&
      html("button", { class: "link more", onclick: showMore }, `Show more (${rest.toLocaleString("en")} left)`),
    showAllButton(path),
    unpictured.length > 0 &&
      html(
        "details",
        { class: "numbers" },
        html("summary", {}, summary),
        html("ul", { class: "small" }, unpictured.map(entry)),
      ),
  );
}

function findingItems(position) {
  const { samples = [], subjects } = findingSelection(position) ?? {};
  return itemList(samples.filter(hasPixels), (sample) => ({
    panels: [{ sample, subjects, layer: layersOf(sample).at(-1) }],
  }));
}

/** The first few of a finding's samples, beside it in the summary. */
function addGlimpse(links) {
  const items = findingItems(links.dataset.finding);
  const thumbnail = ({ panels: [panel] }, at) => {
    const onclick = () => openLightbox(items, at, `finding:${links.dataset.finding}`);
    const picture = pictureOf(panel);
    picture.setAttribute("preserveAspectRatio", "xMidYMid slice");
    return html("button", { class: "panels", "aria-label": `Enlarge ${record.keys[panel.sample]}`, onclick }, picture);
  };
  if (items.length) links.prepend(html("div", { class: "glimpse" }, itemsBetween(items, 0, 3).map(thumbnail)));
}

function connectPictures() {
  all(".findings > ol [data-finding]").forEach(addGlimpse);
  for (const box of all("[data-gallery]"))
    watchInView(box, followsSlider(blockAt(box.dataset.gallery)) ? ["step"] : [], () => fillGallery(box));
  watch(["step"], () => all(".picture").forEach((picture) => picture.followThreshold?.()));
}
