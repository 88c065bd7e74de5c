"""Pascal VOC: JPEGImages, Annotations, and the splits as lists in ImageSets/Main."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from reportgen.readers import names
from reportgen.system.documents import read_xml
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Placed, Plan


def write(plan: Plan, folder: Folder) -> None:
    dataset = plan.dataset
    for one in plan.placed():
        folder.image(f"JPEGImages/{one.name}", one.image)
        name, original = f"Annotations/{names.stem(one.name)}.xml", dataset.label_files[one.sample]
        if original and names.base(one.name) == names.base(dataset.samples["key"][one.sample]):
            folder.copy(name, original)
        elif dataset.samples["labelled"][one.sample]:
            folder.write(name, _renamed(one, original))
    lists = {split: [split] for split in plan.present} | {"trainval": ["train", "val"]}
    for name, splits in lists.items():
        stems = (names.stem(one.name) for split in splits for one in plan.placed(split))
        folder.write(f"ImageSets/Main/{name}.txt", "".join(f"{stem}\n" for stem in stems))


def _renamed(one: Placed, original: str | None) -> bytes:
    """An image without a label file gets one without objects, as loaders open a file for each."""
    root = read_xml(Path(original)) if original else Element("annotation")
    element = root.find("filename")
    (SubElement(root, "filename") if element is None else element).text = names.base(one.name)
    written: bytes = tostring(root, encoding="utf-8")
    return written
