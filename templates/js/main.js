// Starts everything, once the summary has been painted.

function followChapters() {
  const links = all(".bar nav a");
  const mark = () => {
    const passed = links.filter(
      (link) => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top < 160,
    );
    for (const link of links) link.ariaCurrent = link === (passed.at(-1) ?? links[0]) ? "location" : null;
    const [nav, current] = [links[0].parentElement, passed.at(-1) ?? links[0]];
    nav.scrollLeft = current.offsetLeft - nav.clientWidth / 3;
    hideTooltip();
  };
  addEventListener("scroll", mark, { passive: true });
  mark();
}

function onClick(event) {
  const { pick } = event.target.closest("[data-pick]")?.dataset ?? {};
  if (pick) return loaded.then(() => showSamples(pick));
  const hash = event.target.closest("a")?.getAttribute("href");
  if (!hash?.startsWith("#") || event.ctrlKey || event.metaKey || event.defaultPrevented) return;
  event.preventDefault(); // In a notebook's frame, the link would load the notebook itself.
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return;
  choose({ at: target.id });
  reveal(target);
}

function unfoldForPrint() {
  const folded = all("details:not([open], .numbers)");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
}

async function connectSamples() {
  await loadRecord();
  connectPictures();
  connectExplorer();
  connectDownloads();
  connectMatrices();
  connectLightbox();
  await breathe();
  for (const root of all("[data-map]")) if (blockAt(root.dataset.map)) new SampleMap(root);
  for (const box of all("[data-trajectories]"))
    if (blockAt(box.dataset.trajectories)) watch(SELECTING, () => fillTrajectories(box));
}

readAddress();
addEventListener("popstate", readAddress);
for (const element of all(".needs-script")) element.hidden = false;
for (const cell of all("[data-link]")) asButton(cell, { "data-pick": cell.dataset.link });
connectThreshold();
all(".table").forEach(connectTable);
followChapters();
document.addEventListener("click", onClick);
addEventListener("beforeprint", unfoldForPrint);

const loaded = breathe().then(connectSamples);
await loaded;
const openedAt = document.getElementById(state.at) ?? (isSelecting() || state.view || state.list ? explorer : null);
if (openedAt && !state.open) reveal(openedAt);
else openedAt?.scrollIntoView();
await connectCharts();
await rankAhead();
document.documentElement.dataset.ready = "";
