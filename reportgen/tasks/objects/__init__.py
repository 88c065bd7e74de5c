"""What the tasks that find objects share, whether objects are boxes, rotated boxes, masks or poses.

Their outcomes have three tables.

labels: `sizes` has a bit for each size range in which the object counts, so 0 means ignored. `found_score` is the score
of its match at --iou, and `confused_label` and `confused_score` describe a detection of another class on top of it.

detections: in rank order within each class. `state` is the outcome at --iou, `sizes` the ranges that its own area is
in, and `depth` how far down its image's list for its class it stands. Each `match_` column holds, for one size range,
a bit per IoU threshold at which it found an object, and 16 bits higher, at which it fell on an ignored one.

regions: the boxes of ignored classes.
"""
