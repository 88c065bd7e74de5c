// Finds samples by name, as people paste names: with a folder, quotes or stray spaces, or several at once.

/** @param {string} text */
const foldedName = (text) => text.normalize("NFC").toLowerCase().replaceAll("\\", "/").replaceAll("%20", " ");

/** @type {string[] | undefined} */
let foldedKeys;

/**
 * The keys that contain the text; or else those that a longer path ends with; or else those with its file name.
 * @param {string} text
 */
function samplesNamed(text) {
  foldedKeys ??= record.keys.map(foldedName);
  const keys = foldedKeys;
  const wanted = foldedName(text).replace(/^[\s"'`]+|[\s"'`,;]+$/g, "");
  const fileName = wanted.slice(wanted.lastIndexOf("/") + 1);
  const endsPath = (/** @type {string} */ path, /** @type {string} */ end) =>
    path.endsWith(end) && (path.length === end.length || path[path.length - end.length - 1] === "/");
  /** @type {((key: string) => boolean)[]} */
  const readings = [(key) => key.includes(wanted), (key) => endsPath(wanted, key), (key) => endsPath(key, fileName)];
  for (const matches of readings) {
    const samples = record.everything.filter((sample) => matches(keys[sample]));
    if (samples.length) return samples;
  }
  return [];
}

/**
 * A list is tried only when the text is no single name, since names may hold spaces and commas.
 * @param {string} text
 */
function searchedSamples(text) {
  const names = text.split(/[\s,;]+/).filter(Boolean);
  const fileName = (/** @type {string} */ name) => foldedName(name).replace(/^.*\/|["'`]/g, "");
  const whole = samplesNamed(text);
  if (names.length < 2 || whole.length > 1) return whole;
  const wanted = new Set(names.map(fileName));
  const listed = record.everything.filter((sample) => wanted.has(fileName(record.keys[sample])));
  return listed.length > whole.length && whole.every((sample) => listed.includes(sample)) ? listed : whole;
}
