"""One small dataset, and a writer of it for each layout."""

import io
import json
from xml.sax.saxutils import escape, quoteattr

import polars as pl
from PIL import Image

from reportgen.core.settings import Settings
from reportgen.readers.datasets import read_dataset

WIDTH, HEIGHT = 80, 40
CLASSES = ("car", "bus")  # VisDrone's names, so that it too can hold them
# split, file, and boxes as (class, x, y, width, height)
IMAGES = [
    ("train", "a.png", [("car", 8, 4, 16, 8), ("bus", 40, 20, 20, 10)]),
    ("train", "b.v1.png", []),
    ("val", "a.png", [("bus", 0, 0, 80, 40)]),
    ("val", "c.png", [("car", 10, 10, 30, 20)]),
]
SPLITS = ("train", "val")


def read(path, **settings):
    return read_dataset(path, Settings(**settings))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def picture(path, size=(WIDTH, HEIGHT), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size).save(path, **options)
    return path


def boxes(dataset):
    rows = dataset.labels.select("sample", "label", "x", "y", "width", "height").rows()
    return [(dataset.keys([sample])[0], dataset.classes[label], *box) for sample, label, *box in rows]


def tags(dataset):
    return [(dataset.keys([sample])[0], dataset.classes[label]) for sample, label in dataset.labels.rows()]


def splits(dataset):
    return dict(dataset.samples.select("key", "split").rows())


def _images(root, pattern):
    """Writes the images, and yields each one's split, file, stem and boxes."""
    for split, file, objects in IMAGES:
        picture(root / pattern.format(split=split, file=file))
        yield split, file, file.removesuffix(".png"), objects


def _by_split(root, pattern):
    images = list(_images(root, pattern))
    return {name: [(file, objects) for split, file, _, objects in images if split == name] for name in SPLITS}.items()


def _yolo_rows(objects):
    return "".join(
        f"{CLASSES.index(name)} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n"
        for name, x, y, w, h in objects
    )


def voc_xml(file, objects, size=(WIDTH, HEIGHT)):
    body = "".join(
        f"<object><name>{escape(name)}</name><difficult>0</difficult><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>\n"
        for name, x, y, w, h in objects
    )
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{file}</filename>{sides}\n{body}</annotation>"


def coco(root):
    for split, images in _by_split(root, "{split}2017/{file}"):
        content = {
            "images": [
                {"id": number, "file_name": file, "width": WIDTH, "height": HEIGHT}
                for number, (file, _) in enumerate(images)
            ],
            "annotations": [
                {"image_id": number, "category_id": CLASSES.index(name) + 1, "bbox": box}
                for number, (_, objects) in enumerate(images)
                for name, *box in objects
            ],
            "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)],
        }
        put(root / f"annotations/instances_{split}2017.json", content)


def yolo(root):
    put(root / "data.yaml", "train: images/train\nval: images/val\nnames:\n  0: car\n  1: bus\n")
    for split, _, stem, objects in _images(root, "images/{split}/{file}"):
        put(root / f"labels/{split}/{stem}.txt", _yolo_rows(objects))


def yolo_folders(root):
    put(root / "classes.txt", "\n".join(CLASSES))
    for split, _, stem, objects in _images(root, "{split}/images/{file}"):
        put(root / f"{split}/labels/{stem}.txt", _yolo_rows(objects))


def darknet(root):
    put(root / "obj.data", "classes = 2\ntrain = data/train.txt\nvalid = data/val.txt\nnames = data/obj.names\n")
    put(root / "obj.names", "\n".join(CLASSES))
    for split, images in _by_split(root, "obj_{split}_data/{file}"):
        put(root / f"{split}.txt", "".join(f"data/obj_{split}_data/{file}\n" for file, _ in images))
        for file, objects in images:
            put(root / f"obj_{split}_data/{file.removesuffix('.png')}.txt", _yolo_rows(objects))


def voc(root):
    for split, file, stem, objects in _images(root, "{split}/JPEGImages/{file}"):
        put(root / f"{split}/Annotations/{stem}.xml", voc_xml(file, objects))


def dota(root):
    for split, _, stem, objects in _images(root, "{split}/images/{file}"):
        rows = (f"{x} {y} {x + w} {y} {x + w} {y + h} {x} {y + h} {name} 0\n" for name, x, y, w, h in objects)
        put(root / f"{split}/labelTxt/{stem}.txt", "imagesource:drawn\ngsd:0.1\n" + "".join(rows))


def visdrone(root):
    for split, _, stem, objects in _images(root, "VisDrone2019-DET-{split}/images/{file}"):
        rows = (f"{x},{y},{w},{h},1,{4 if name == 'car' else 9},0,0\n" for name, x, y, w, h in objects)
        put(root / f"VisDrone2019-DET-{split}/annotations/{stem}.txt", "".join(rows))


def kitti_row(name, x, y, w, h):
    return f"{name} 0.00 0 -1.57 {x} {y} {x + w} {y + h} 1.5 1.6 3.9 0.1 1.7 12.3 -1.56\n"


def kitti(root):
    for split, _, stem, objects in _images(root, "{split}/image_2/{file}"):
        put(root / f"{split}/label_2/{stem}.txt", "".join(kitti_row(*box) for box in objects))


def cvat(root):
    body = ""
    for split, file, _, objects in _images(root, "images/{split}/{file}"):
        shapes = "".join(
            f'<box label={quoteattr(name)} xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}" rotation="0"/>'
            for name, x, y, w, h in objects
        )
        body += f'<image name="{file}" subset="{split}" width="{WIDTH}" height="{HEIGHT}">{shapes}</image>\n'
    put(root / "annotations.xml", f"<annotations><version>1.1</version>{body}</annotations>")


def labelme(root):
    for split, file, stem, objects in _images(root, "{split}/{file}"):
        shapes = [
            {"label": name, "shape_type": "rectangle", "points": [[x + w, y], [x, y + h]], "group_id": None}
            for name, x, y, w, h in objects
        ]
        content = {"shapes": shapes, "imagePath": f"..\\{file}", "imageWidth": WIDTH, "imageHeight": HEIGHT}
        put(root / f"{split}/{stem}.json", content)


def datumaro(root):
    for split, images in _by_split(root, "images/{split}/{file}"):
        items = [
            {
                "id": file.removesuffix(".png"),
                "annotations": [{"type": "bbox", "label_id": CLASSES.index(n), "bbox": box} for n, *box in objects],
                "image": {"path": file, "size": [HEIGHT, WIDTH]},
            }
            for file, objects in images
        ]
        labels = [{"name": name, "parent": ""} for name in CLASSES]
        put(root / f"annotations/{split}.json", {"categories": {"label": {"labels": labels}}, "items": items})


def createml(root):
    def annotation(name, x, y, w, h):
        return {"label": name, "coordinates": {"x": x + w / 2, "y": y + h / 2, "width": w, "height": h}}

    for split, images in _by_split(root, "{split}/{file}"):
        content = [{"image": file, "annotations": [annotation(*box) for box in objects]} for file, objects in images]
        put(root / f"{split}/_annotations.createml.json", content)


def box_table(root):
    lines = ["filename,split,width,height,class,xmin,ymin,xmax,ymax"]
    for split, file, _, objects in _images(root, "{split}/{file}"):
        cells = [f"{name},{x},{y},{x + w},{y + h}" for name, x, y, w, h in objects] or [",,,,"]
        lines += [f"{file},{split},{WIDTH},{HEIGHT},{box}" for box in cells]
    put(root / "boxes.csv", "\n".join(lines))


def via(root):
    for split, images in _by_split(root, "{split}/{file}"):
        content = {
            f"{file}123": {
                "filename": file,
                "regions": [
                    {
                        "shape_attributes": {"name": "rect", "x": x, "y": y, "width": w, "height": h},
                        "region_attributes": {"kind": name},
                    }
                    for name, x, y, w, h in objects
                ],
                "file_attributes": {},
            }
            for file, objects in images
        }
        put(root / f"{split}/via_region_data.json", content)


def label_studio(root):
    def result(name, x, y, w, h):
        value = {"x": 100 * x / WIDTH, "y": 100 * y / HEIGHT, "width": 100 * w / WIDTH, "height": 100 * h / HEIGHT}
        sizes = {"original_width": WIDTH, "original_height": HEIGHT}
        return {"type": "rectanglelabels", "value": value | {"rectanglelabels": [name]}} | sizes

    tasks = [
        {
            "annotations": [{"result": [result(*box) for box in objects]}],
            "data": {"image": f"/data/local-files/?d=shots/{split}/{file}"},
        }
        for split, file, _, objects in _images(root, "{split}/{file}")
    ]
    put(root / "project-1.json", tasks)


def open_images(root):
    put(root / "annotations/class-descriptions.csv", "/m/0,car\n/m/1,bus\n/m/2,cat\n")
    for split, images in _by_split(root, "images/{split}/{file}"):
        stems = [(file.removesuffix(".png"), objects) for file, objects in images]
        rows = (
            f"{stem},xclick,/m/{CLASSES.index(name)},1,{x / WIDTH},{(x + w) / WIDTH},{y / HEIGHT},{(y + h) / HEIGHT}\n"
            for stem, objects in stems
            for name, x, y, w, h in objects
        )
        header = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax\n"
        put(root / f"annotations/{split}-annotations-bbox.csv", header + "".join(rows))
        listing = "ImageID,Rotation\n" + "".join(f"{stem},0\n" for stem, _ in stems)
        put(root / f"annotations/{split}-images-with-rotation.csv", listing)


def _objects_cell(objects):
    return {"bbox": [box for _, *box in objects], "category": [name for name, *_ in objects]}


def cell_table(root):
    for split, images in _by_split(root, "{split}/{file}"):
        rows = (json.dumps({"file_name": file, "objects": _objects_cell(objects)}) for file, objects in images)
        put(root / f"{split}/metadata.jsonl", "\n".join(rows))


def png(size=(WIDTH, HEIGHT), value=0):
    Image.new("L", size, value).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def hf_parquet(root):
    (root / "data").mkdir(parents=True)
    for split in SPLITS:
        images = [(file, objects) for own, file, objects in IMAGES if own == split]
        rows = [{"image": {"bytes": png(), "path": file}, "objects": _objects_cell(found)} for file, found in images]
        pl.DataFrame(rows).write_parquet(root / f"data/{split}-00000-of-00001.parquet")


def yolo_masks(root):
    put(root / "data.yaml", "train: images/train\nval: images/val\nmasks_dir: truth\nnames: [car, bus]\n")
    for split, file, _, _ in _images(root, "images/{split}/{file}"):
        picture(root / f"truth/{split}/{file}")


def masks(root):
    put(root / "labelmap.txt", "# label:color_rgb:parts:actions\ncar:0,0,128::\nbus:128,0,0::\n")
    for split, file, _, _ in _images(root, "images/{split}/{file}"):
        picture(root / f"masks/{split}/{file}")


def class_table(root):
    rows = (
        f"{split}/{file},{CLASSES[len(objects) % 2]}\n" for split, file, _, objects in _images(root, "{split}/{file}")
    )
    put(root / "labels.csv", "file_name,label\n" + "".join(rows))


def table(root):
    put(root / "rows.csv", "age,site,split,target\n31,north,train,1.5\n45,south,train,2\n27,north,val,3.25\n")


def image_folders(root):
    for split, file, objects in IMAGES:
        picture(root / split / CLASSES[len(objects) % 2] / file)


def _by_layout(*writers):
    return {writer.__name__.replace("_", "-"): writer for writer in writers}


BOX_WRITERS = _by_layout(
    coco, yolo, yolo_folders, darknet, voc, dota, visdrone, kitti, cvat, labelme, datumaro, createml, box_table
) | _by_layout(via, label_studio, open_images, cell_table, hf_parquet)
WRITERS = BOX_WRITERS | _by_layout(masks, yolo_masks, class_table, table, image_folders)
