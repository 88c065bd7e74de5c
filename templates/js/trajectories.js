// Heat maps of the selected samples by version.

const MOST_TRAJECTORIES = 25;
const [RISE, FALL, GAIN, LOSS, STEADY] = ["#3b7dd8", "#e8912d", "#1fa187", "#d4502f", "#98a2b0"];

/** Each measure subtracts a baseline from a sample's value at a step. */
const MEASURES = [
  { title: "Change since the first", baseline: (block, track, step, at) => track.values[0][at] },
  { title: "Change since the previous", baseline: (block, track, step, at) => track.values[Math.max(step - 1, 0)][at] },
  { title: "Difference from the truth", baseline: (block, track, step, at) => block.truth[at] },
];

/** Positions in the block of the samples to draw: the selected ones, or else those that moved most. */
function trajectoryRows(block) {
  if (isSelecting()) {
    const positions = new Map(block.samples.map((sample, at) => [sample, at]));
    return selection()
      .samples.map((sample) => positions.get(sample))
      .filter(present);
  }
  const span = ([low, high]) => high - low;
  const movement = (at) =>
    Math.max(0, ...block.tracks.map((track) => span(extent(track.values.map((values) => values[at]).filter(present)))));
  const movements = range(block.samples.length).map(movement);
  return range(movements.length).sort((a, b) => movements[b] - movements[a]);
}

/** Evenly spaced through the rows, so that a large selection is not shown by its worst alone. */
function evenSample(rows) {
  if (rows.length <= MOST_TRAJECTORIES) return rows;
  return range(MOST_TRAJECTORIES).map((at) => rows[Math.floor(((at + 0.5) * rows.length) / MOST_TRAJECTORIES)]);
}

/** For each track, how far the selected samples are from the truth at each step, over all of them. */
function meanErrors(block, rows) {
  const line = (track) => {
    const means = track.values.map((values) => {
      const errors = rows.filter((at) => present(values[at])).map((at) => Math.abs(values[at] - block.truth[at]));
      return errors.length ? errors.reduce((sum, error) => sum + error) / errors.length : null;
    });
    const ends = `${written(means[0])} at ${track.steps[0]}, ${written(means.at(-1))} at ${track.steps.at(-1)}`;
    return block.tracks.length > 1 ? `${track.name} ${ends}` : ends;
  };
  return `Mean distance from the truth over all ${rows.length.toLocaleString("en")}: ${block.tracks.map(line).join("; ")}.`;
}

function heatCells(block, track, measure, rows, names) {
  return rows.flatMap((at, row) =>
    track.steps.flatMap((step, column) => {
      const [value, baseline] = [track.values[column][at], measure.baseline(block, track, column, at)];
      if (!present(value) || !present(baseline)) return [];
      const amount = value - baseline;
      const tip = `${names[row]}\n${step}: ${block.quantity} ${written(value)}\n${measure.title}: ${written(amount, "change")}`;
      return [{ row, column, amount, tip, enlarges: block.samples[at] }];
    }),
  );
}

function heatMap(box, block, track, measure, rows) {
  const names = rows.map((at) => record.keys[block.samples[at]]);
  const most = Math.max(
    0,
    ...block.tracks.flatMap((one) => heatCells(block, one, measure, rows, names).map((cell) => Math.abs(cell.amount))),
  );
  const [up, down] = { true: [GAIN, LOSS], false: [LOSS, GAIN] }[block.higher_is_better] ?? [RISE, FALL];
  const cells = heatCells(block, track, measure, rows, names).map((cell) => ({
    ...cell,
    colour: !cell.amount ? STEADY : cell.amount > 0 ? up : down,
    shade: 0.12 + (0.88 * Math.abs(cell.amount)) / (most || 1),
  }));
  const keys = [
    [down, written(-most, "change")],
    [up, written(most, "change")],
  ];
  const legend = html(
    "ul",
    { class: "legend" },
    plainEntry(`${STEADY}33`, "0"),
    most > 0 && keys.map(([colour, text]) => plainEntry(colour, text)),
  );
  const chart = html("div", { class: "chart", role: "img", "aria-label": `${track.name}: ${measure.title}` });
  const spec = { ...lookups.charts[box.dataset.trajectories].spec, height: 16 * rows.length, datasets: { cells } };
  const labels = { rows: names.map((name) => (name.length > 18 ? `…${name.slice(-16)}` : name)), columns: track.steps };
  chart.style.setProperty("--height", `${spec.height + 40}px`);
  onWidth(chart, (width) => drawSpec(chart, spec, width, labels));
  return html("figure", {}, html("figcaption", {}, measure.title), legend, chart);
}

function fillTrajectories(box) {
  const block = blockAt(box.dataset.trajectories);
  const wanted = trajectoryRows(block);
  const rows = isSelecting() ? evenSample(wanted) : wanted.slice(0, MOST_TRAJECTORIES);
  const selected = counted(wanted.length, `selected ${record.noun}`);
  const which = isSelecting()
    ? `${rows.length < wanted.length ? `an even sample of ${rows.length} of ` : ""}the ${selected}.`
    : `the ${counted(rows.length, record.noun)} that changed most. Select on the map or in the explorer to see others.`;
  const trackMaps = (track) => [
    block.tracks.length > 1 && html("h4", {}, track.name),
    html(
      "div",
      { class: "heat-maps" },
      MEASURES.map((measure) => heatMap(box, block, track, measure, rows)),
    ),
  ];
  for (const chart of all(".chart", box)) {
    views.get(chart)?.finalize();
    views.delete(chart);
  }
  fill(
    box,
    html("p", { class: "small" }, `${block.quantity} for ${which}`),
    isSelecting() && rows.length > 1 && html("p", { class: "note" }, meanErrors(block, wanted)),
    rows.length > 0 && block.tracks.flatMap(trackMaps),
  );
}
