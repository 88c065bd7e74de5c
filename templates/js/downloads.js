// Lists that the reader can save.

/**
 * @param {string} fileName
 * @param {string} text
 */
function saveText(fileName, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  html("a", { href, download: fileName }).click();
}

/** @param {number[]} samples */
const keysText = (samples) => samples.map((sample) => `${record.keys[sample]}\n`).join("");

function connectDownloads() {
  for (const button of all("[data-download]")) {
    const block = blockAt(button.dataset.download);
    button.onclick = () => saveText(block.file_name, block.text ?? keysText(block.samples ?? []));
  }
}
