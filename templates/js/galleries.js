// Grids of pictures, and the galleries that the sections ask for.

const MORE_PICTURES = 24;

const areZoomed = (exhibits) => exhibits.some(({ shots }) => shots[0].focus);

/** Exhibits `from` to `to` as a grid. Each opens the lightbox, which steps through them all. */
function exhibitGrid(exhibits, from, to) {
  const card = (exhibit, at) => {
    const key = record.keys[exhibit.shots[0].sample];
    const [label, said] = [`Enlarge ${key}`, exhibit.caption?.replace(key, "")];
    const button = { class: "shots", "aria-label": label, onclick: () => openLightbox(exhibits, from + at) };
    const caption = exhibit.caption ? html("figcaption", {}, exhibit.caption) : null;
    return html(
      "figure",
      { class: "exhibit" },
      html(
        "button",
        button,
        exhibit.shots.map((shot) => shotElement(shot, { said })),
      ),
      caption,
    );
  };
  const shown = exhibits.slice(from, to);
  const widest = Math.max(1, ...shown.map((exhibit) => exhibit.shots.length));
  const aspects = shown.map(({ shots }) => wholeOf(shots[0].sample)).map(([, , width, height]) => width / height);
  const aspect = areZoomed(shown) ? 1 : clamp(aspects.sort((a, b) => a - b)[aspects.length >> 1] || 1, 0.8, 2);
  return html(
    "div",
    {
      class: `exhibits ${areZoomed(shown) && exhibits.length > 4 ? "zoomed" : ""}`,
      style: `--shots: ${widest}; --aspect: ${aspect}`,
    },
    shown.map(card),
  );
}

function fillGallery(box, count) {
  const wanted = blockAt(box.dataset.gallery)?.exhibits ?? [];
  const pictured = wanted.filter(({ shots }) => shots.every((shot) => bestPicture(shot.sample, shot.focus)));
  const exhibits = pictured.length
    ? pictured
    : wanted.filter(({ shots }) => shots.every((shot) => record.drawings.has(shot.sample)));
  const inWholeRows = areZoomed(exhibits) ? 12 : exhibits[0]?.shots.length > 1 ? 6 : 8;
  count ??= innerWidth > 600 ? inWholeRows : inWholeRows / 2;
  const rest = exhibits.length - count;
  const showMore = () => {
    fillGallery(box, count + MORE_PICTURES);
    all(".shots", box)[count].focus({ preventScroll: true });
  };
  const unpictured = wanted.filter((exhibit) => !exhibits.includes(exhibit));
  const names = ({ shots }) => [...new Set(shots.map((shot) => record.keys[shot.sample]))].join(", ");
  const entry = (exhibit) => html("li", {}, [names(exhibit), exhibit.caption].filter(Boolean).join(": "));
  const summary = `${counted(unpictured.length, "example")} with no picture in this file`;
  fill(
    box,
    outcomeLegend(exhibits.slice(0, count).flatMap((exhibit) => exhibit.shots)),
    exhibitGrid(exhibits, 0, count),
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
  const exhibits = samples.map((sample) => ({ shots: [{ sample, layer: layersOf(sample).at(-1) }] }));
  const thumbnail = ({ shots: [shot] }, at) => {
    const onclick = () => openLightbox(exhibits, at);
    const picture = pictureOf(shot);
    picture.setAttribute("preserveAspectRatio", "xMidYMid slice");
    return html("button", { class: "shots", "aria-label": `Enlarge ${record.keys[shot.sample]}`, onclick }, picture);
  };
  if (samples.length) links.prepend(html("div", { class: "glimpse" }, exhibits.slice(0, 3).map(thumbnail)));
}

function connectPictures() {
  all(".findings > ol [data-finding]").forEach(addGlimpse);
  all("[data-gallery]").forEach((box) => fillGallery(box));
  watch(["step"], () => all(".picture").forEach((picture) => picture.followThreshold()));
}
