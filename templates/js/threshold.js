// The threshold sliders, and the figures and table columns that follow them.

const threshold = () => lookups.slider?.steps[state.step] ?? -Infinity;
const thresholdText = (step = state.step) => `${+lookups.slider.steps[step].toPrecision(6)}`;
const hasMoved = () => state.step !== UNCHOSEN.step;

function connectSlider(control) {
  const [input, box, reset] = all("input, button", control);
  connectThresholdBox(box);
  input.oninput = () => choose({ step: input.valueAsNumber });
  reset.onclick = () => {
    choose({ step: UNCHOSEN.step });
    input.focus({ preventScroll: true });
  };
  watch(["step"], () => {
    input.value = state.step;
    input.ariaValueText = control.dataset.value = thresholdText();
    reset.disabled = !hasMoved();
  });
}

function followFigure(figure) {
  const [holder, interval] = all("dd", figure);
  const value = holder.querySelector("button") ?? holder;
  const atStart = [value.textContent, interval.textContent];
  watch(["step"], () => {
    const [text, limits] = lookups.steps[figure.dataset.steps][state.step];
    const moved = [text, limits ? `95% interval ${limits}` : atStart[1] && `at threshold ${thresholdText()}`];
    [value.textContent, interval.textContent] = hasMoved() ? moved : atStart;
    figure.classList.toggle("moved", hasMoved());
  });
}

function followColumn(heading) {
  const cells = [...heading.closest("table").tBodies[0].rows].map((row) => row.cells[heading.cellIndex]);
  const atStart = cells.map((cell) => [[...cell.childNodes], cell.dataset.order]);
  watch(["step"], () => {
    const [texts, numbers] = lookups.steps[heading.dataset.steps][state.step];
    cells.forEach((cell, row) => {
      const [content, order] = hasMoved() ? [texts[row], numbers[row] ?? ""] : atStart[row];
      fill(cell, content).dataset.order = order;
    });
  });
}

/** A title or a caption that holds numbers. */
function followText(element) {
  const atStart = element.textContent;
  watch(["step"], () => (element.textContent = hasMoved() ? lookups.steps[element.dataset.texts][state.step] : atStart));
}

/** Once the slider has moved, whatever does not follow it says so. */
function markWhatStays() {
  const note = () =>
    html("p", { class: "stays" }, `Written for the report’s threshold, ${thresholdText(UNCHOSEN.step)}.`);
  for (const element of all("[data-stays], .headline .lead")) element.after(note());
  watch(["step"], () => document.body.classList.toggle("slid", hasMoved()));
}

function connectThreshold() {
  if (!lookups.slider) return;
  all(".threshold").forEach(connectSlider);
  all(".figures [data-steps]").forEach(followFigure);
  all("th[data-steps]").forEach(followColumn);
  all("[data-texts]").forEach(followText);
  markWhatStays();
}
