"""Keypoints: objects are matched by COCO's object keypoint similarity (OKS), and each point is then judged.

The outcomes are those of `tasks.objects`. Each label also has `pose_score`, the score of the most confident detection
on it, and counts of its points: `labelled`, `paired` (with a labelled mirror image), and what that detection has
`placed` and `swapped`. The rules hold the `sigmas`, and each class's skeleton.
"""

from reportgen.tasks.keypoints.task import Keypoints

TASK = Keypoints()
