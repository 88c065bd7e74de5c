// What is typed into the threshold's box: a value such as 0.64, or a target such as "precision>=0.9" or "recall 80%".

const TARGET = /^(p|r)[a-z]*\s*(?:>=|≥|>|=|:)?\s*([\d.,]+\s*%?)$/i;

/** @param {string} text */
function shareIn(text) {
  const number = /^-?[\d.,]+(e[-+]?\d+)?\s*%?$/.test(text)
    ? Number(text.replace(",", ".").replace("%", ""))
    : Number.NaN;
  return text.includes("%") ? number / 100 : number;
}

/**
 * The nearest step to a value. For a target, of the steps that meet it, the one that does best on the other measure.
 * @param {string} text
 * @returns {{ step?: number, problem?: string }}
 */
function stepAskedFor(text) {
  /** @type {{ steps: number[], precision?: (number | null)[], recall?: (number | null)[] }} */
  const { steps, precision, recall } = lookups.slider;
  const positions = range(steps.length);
  const [, initial, level] = text.trim().match(TARGET) ?? [];
  const wanted = shareIn(level ?? text.trim());
  const isShare = initial || (steps[0] >= 0 && steps[steps.length - 1] <= 1); // an anomaly score has any scale
  if (!(isShare ? wanted >= 0 && wanted <= 1 : Number.isFinite(wanted)) || (initial && !(precision && recall))) {
    return {
      problem: `Give a number${isShare ? " from 0 to 1" : ""}${precision ? ", or a target such as precision>=0.9" : ""}.`,
    };
  }
  if (!initial || !precision || !recall) {
    return { step: highestFirst(positions, (step) => -Math.abs(steps[step] - wanted))[0] };
  }
  const [aimed, other] = initial.toLowerCase() === "p" ? [precision, recall] : [recall, precision];
  const meeting = positions.filter((step) => (aimed[step] ?? -1) >= wanted);
  if (meeting.length) return { step: highestFirst(meeting, (step) => other[step] ?? 0)[0] };
  const best = Math.max(...aimed.map((value) => value ?? 0));
  return { problem: `No threshold reaches that; the best is ${written(best, "fraction")}.` };
}

/** @param {HTMLInputElement} box */
function connectThresholdBox(box) {
  box.oninput = () => box.setCustomValidity("");
  box.onfocus = () => box.select();
  box.onchange = () => {
    const { step, problem } = stepAskedFor(box.value);
    box.setCustomValidity(problem ?? "");
    if (problem) return box.reportValidity();
    choose({ step });
    box.value = thresholdText();
  };
  watch(["step"], () => {
    box.setCustomValidity("");
    box.value = thresholdText();
  });
}
