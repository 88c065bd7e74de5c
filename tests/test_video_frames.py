"""A dataset that names its videos is counted and resampled by video, without being asked."""

import json

import pytest

import reportgen
from tests.workloads import coco_results, coco_truth

VIDEOS, FRAMES = 6, 5
BOX = [10, 10, 20, 20]


def coco_frames(folder):
    """Half of the videos are predicted perfectly, and the others not at all."""
    frames = range(1, VIDEOS * FRAMES + 1)
    truth = coco_truth([(frame, 1, BOX) for frame in frames], images=len(frames), classes=("car",))
    for image in truth["images"]:
        image["video_id"] = (image["id"] - 1) // FRAMES
    (folder / "labels.json").write_text(json.dumps(truth))
    return folder / "labels.json", coco_results([(frame, 1, BOX, 0.9) for frame in frames[: len(frames) // 2]])


def cvat_project(folder):
    size = "<original_size><width>64</width><height>48</height></original_size>"
    span = f"<size>{FRAMES}</size><start_frame>0</start_frame><stop_frame>{FRAMES - 1}</stop_frame>"
    tasks = (
        f"<task><id>{at}</id><name>clip{at}</name><mode>interpolation</mode>{span}{size}</task>" for at in range(VIDEOS)
    )
    box = '<box frame="{}" outside="0" xtl="10" ytl="10" xbr="30" ybr="30"/>'
    boxes = ["".join(box.format(at * FRAMES + frame) for frame in range(FRAMES)) for at in range(VIDEOS)]
    tracks = (f'<track id="{at}" label="car" task_id="{at}">{boxes[at]}</track>' for at in range(VIDEOS))
    meta = f"<meta><project><tasks>{''.join(tasks)}</tasks></project></meta>"
    (folder / "annotations.xml").write_text(f"<annotations><version>1.1</version>{meta}{''.join(tracks)}</annotations>")
    found = [(f"frame_{frame:06}", "car", BOX, 0.9) for frame in range(VIDEOS * FRAMES // 2)]
    return folder / "annotations.xml", coco_results(found)


@pytest.mark.parametrize("write", [coco_frames, cvat_project])
def test_videos_are_counted_and_are_the_unit_of_resampling(tmp_path, write):
    labels, predictions = write(tmp_path)
    output = reportgen.evaluate(labels, predictions=predictions, no_map=True, resamples=200)
    (splits,) = (section for section in output.page.sections if section.id == "splits")
    recall = output.summary.metrics["recall"]
    assert splits.title.startswith("30 ")
    assert "6 videos" in splits.title
    assert (output.summary.resampling.unit, output.summary.resampling.units) == ("video", VIDEOS)
    assert recall.high - recall.low > 0.6  # By frame it would be about 0.36.
