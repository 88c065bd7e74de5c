// The table of objects (core/objects.py): each label and each false detection. An object is a row number of it.

const OBJECT_OUTCOMES = ["found", "missed", "false", "ignored", "unscored", "faint"];

/** @type {Record<string, string>} */
const OUTCOME_NAMES = {
  found: "found",
  missed: "missed",
  false: "false detection",
  ignored: "ignored",
  unscored: "not scored",
  faint: "under the threshold",
};

/** @param {number} object */
function isDetection(object) {
  const outcome = OBJECT_OUTCOMES[record.objects.outcome[object]];
  return outcome === "false" || outcome === "faint";
}

/** @param {number} object */
const classOf = (object) => record.objects.classes[record.objects.label[object]];

/**
 * @param {number} object
 * @returns {Region}
 */
function boxOf(object) {
  const { x, y, width, height } = record.objects;
  return [x[object], y[object], width[object], height[object]];
}

/** @type {{ step: number, codes: Uint8Array } | undefined} */
let knownOutcomes;

/**
 * Every object's outcome at a step, as a position in OBJECT_OUTCOMES. Those of the last step asked for are kept.
 * @param {number} step
 */
function outcomeCodes(step) {
  if (knownOutcomes?.step === step) return knownOutcomes.codes;
  const { outcome, score } = record.objects;
  const codes = new Uint8Array(outcome);
  const [found, missed, wrong, , , faint] = OBJECT_OUTCOMES.keys();
  const needed = lookups.slider?.steps[step];
  for (let object = 0, moved = step !== UNCHOSEN.step; moved && object < codes.length; object++) {
    const [own, counts] = [codes[object], (score[object] ?? -1) >= needed];
    if (own === found || own === missed) codes[object] = counts ? found : missed;
    else if (own === wrong || own === faint) codes[object] = counts ? wrong : faint;
  }
  knownOutcomes = { step, codes };
  return codes;
}

/**
 * One of OBJECT_OUTCOMES, at a step of the slider.
 * @param {number} object
 */
const objectOutcome = (object, step = state.step) => OBJECT_OUTCOMES[outcomeCodes(step)[object]];

/**
 * The kind of error that an object is at a step, as a position among the table's `errors`; -1 when it is none.
 * A missed label takes the kind of its near miss, while that counts.
 * @param {number} object
 */
function objectError(object, step = state.step) {
  const { error, errors, near_score: nearScores } = record.objects;
  const outcome = objectOutcome(object, step);
  if (outcome === "false") return error[object];
  if (outcome !== "missed") return -1;
  const isExplained = (nearScores[object] ?? -1) >= (lookups.slider?.steps[step] ?? 0);
  return isExplained ? error[object] : errors.length - 1;
}

/**
 * The detection that takes a missed label for another class at a step, or that label of a detection; else -1.
 * @param {number} object
 */
function rivalOf(object, step = state.step) {
  const rival = record.objects.rival[object];
  if (rival < 0) return -1;
  const [label, detection] = isDetection(object) ? [rival, object] : [object, rival];
  return objectOutcome(label, step) === "missed" && objectOutcome(detection, step) === "false" ? rival : -1;
}

/**
 * Rounded down, so that a score never seems to reach a threshold that it missed.
 * @param {number} score
 */
const scoreText = (score) => (Math.floor(score * 100 + 1e-9) / 100).toFixed(2);

/**
 * Its class and what became of it.
 * @param {number} object
 */
function objectCaption(object, step = state.step) {
  const { errors, score: scores } = record.objects;
  const [name, outcome, score] = [classOf(object), objectOutcome(object, step), scores[object]];
  const [error, rival] = [objectError(object, step), rivalOf(object, step)];
  if (isDetection(object)) {
    const why = rival < 0 ? (errors[error]?.name ?? OUTCOME_NAMES[outcome]) : `labelled ${classOf(rival)}`;
    return `${name} ${scoreText(score ?? 0)}: ${why}`;
  }
  if (outcome === "found") return `${name}: found at ${scoreText(score ?? 0)}`;
  if (outcome === "unscored") return name;
  if (outcome === "ignored") return `${name}: ignored`;
  if (rival >= 0) return `${name}: taken for ${classOf(rival)} ${scoreText(scores[rival] ?? 0)}`;
  if (error < errors.length - 1) return `${name}: missed, ${errors[error].name}`;
  return score === null ? `${name}: not detected` : `${name}: scored only ${scoreText(score)}`;
}

/**
 * @param {number} object
 * @returns {Shape}
 */
function objectShape(object) {
  const [outcome, score] = [objectOutcome(object), record.objects.score[object]];
  if (isDetection(object)) return ["prediction", classOf(object), boxOf(object), score, false];
  const matched = outcome === "ignored" || outcome === "unscored" ? null : score !== null;
  return ["label", classOf(object), boxOf(object), score, matched];
}

/**
 * What `pictureOf` draws as a close-up with shapes.
 * @param {number} object
 * @returns {Panel}
 */
const objectPanel = (object) => ({ sample: record.objects.sample[object], focus: boxOf(object), object });

/**
 * For `itemGrid` and the lightbox.
 * @param {number} object
 * @returns {Item}
 */
const objectItem = (object, step = state.step) => ({
  panels: [objectPanel(object)],
  caption: objectCaption(object, step),
});

/**
 * For a canvas: the stored picture that shows an object best, and the object's box in that picture's own pixels.
 * Null where the file holds no picture of it.
 * @param {number} object
 */
function objectCrop(object) {
  const box = boxOf(object);
  const picture = bestPicture(record.objects.sample[object], box);
  if (!picture) return null;
  const scale = picture.width_px / picture.region[2];
  const source = [box[0] - picture.region[0], box[1] - picture.region[1], box[2], box[3]].map((px) => px * scale);
  return { picture, address: pictureAddress(picture), source };
}
