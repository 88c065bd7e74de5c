// The threshold sliders, and the figures and table columns that follow them.

const threshold = () => lookups.slider?.steps[state.step] ?? -Infinity;
const thresholdText = (step = state.step) => `${+lookups.slider.steps[step].toPrecision(6)}`;
const hasMoved = () => state.step !== UNCHOSEN.step;

function connectSlider(control) {
  const [input, reset] = all("input, button", control);
  input.oninput = () => choose({ step: input.valueAsNumber });
  reset.onclick = () => {
    choose({ step: UNCHOSEN.step });
    input.focus();
  };
  watch(["step"], () => {
    input.value = state.step;
    input.ariaValueText = role("threshold", control).textContent = thresholdText();
    reset.disabled = !hasMoved();
  });
}

function followFigure(figure) {
  const [value, interval] = all("dd", figure);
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
  const atStart = cells.map((cell) => [...cell.childNodes]);
  watch(["step"], () => {
    const texts = lookups.steps[heading.dataset.steps][state.step];
    cells.forEach((cell, row) => fill(cell, hasMoved() ? texts[row] : atStart[row]));
  });
}

function connectThreshold() {
  if (!lookups.slider) return;
  all(".threshold").forEach(connectSlider);
  all(".figures [data-steps]").forEach(followFigure);
  all("th[data-steps]").forEach(followColumn);
}
