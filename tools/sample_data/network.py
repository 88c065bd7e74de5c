"""A tiny anchor-free detector, its loss, and its export to ONNX."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from .samples import SIDE
from .vehicles import KINDS

CELL = 8  # The head's stride.
TYPICAL_SIDE = 24


def _conv(inputs: int, outputs: int, *, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _cell_centres(rows: int, columns: int) -> Tensor:
    ys, xs = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    return (torch.stack([xs, ys]).flatten(1) + 0.5) * CELL


class Detector(nn.Module):
    """A backbone down to stride 32, folded back into one head at stride 8."""

    def __init__(self) -> None:
        super().__init__()
        self.stride8 = nn.Sequential(
            _conv(3, 16, stride=2), _conv(16, 32, stride=2), _conv(32, 32, stride=2), _conv(32, 32)
        )
        self.stride16 = nn.Sequential(_conv(32, 48, stride=2), _conv(48, 48))
        self.stride32 = _conv(48, 64, stride=2)
        self.reduce32, self.reduce16 = _conv(64, 48, kernel=1), _conv(48, 32, kernel=1)
        self.neck = nn.Sequential(_conv(32, 32), _conv(32, 48, kernel=1))
        self.head = nn.Conv2d(48, 4 + len(KINDS), 1)
        nn.init.constant_(self.head.bias[4:], -5)

    def boxes_and_logits(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Centre and size in pixels, N × 4 × cells, and class logits, N × classes × cells."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            fine = self.stride8(images)
            middle = self.stride16(fine)
            middle = middle + functional.interpolate(self.reduce32(self.stride32(middle)), scale_factor=2.0)
            fine = self.neck(fine + functional.interpolate(self.reduce16(middle), scale_factor=2.0))
        offsets, sizes, logits = self.head(fine.float()).flatten(2).split([2, 2, len(KINDS)], dim=1)
        centres = _cell_centres(*map(int, fine.shape[2:])) + offsets * CELL
        return torch.cat([centres, sizes.exp() * TYPICAL_SIDE], dim=1), logits

    def forward(self, images: Tensor) -> Tensor:
        boxes, logits = self.boxes_and_logits(images)
        return torch.cat([boxes, logits.sigmoid()], dim=1)


def _overlap(first: Tensor, second: Tensor) -> Tensor:
    low = torch.maximum(first[:, :2] - first[:, 2:] / 2, second[:, :2] - second[:, 2:] / 2)
    high = torch.minimum(first[:, :2] + first[:, 2:] / 2, second[:, :2] + second[:, 2:] / 2)
    shared = (high - low).clamp(min=0).prod(1)
    return shared / (first[:, 2:].prod(1) + second[:, 2:].prod(1) - shared)


def losses(boxes: Tensor, logits: Tensor, targets: Tensor) -> Tensor:
    """Box and class loss. `targets` is N × cells × 5: a box and its class, which is -1 for background."""
    positive = targets[..., 4] >= 0
    predicted, wanted = boxes.transpose(1, 2)[positive], targets[positive]
    overlap = _overlap(predicted, wanted[:, :4])
    distance = ((predicted - wanted[:, :4]).abs() / wanted[:, 2:4].repeat(1, 2)).mean(1)
    # Scores learn to rise with the overlap, so that suppression keeps the best box.
    logits = logits.transpose(1, 2)
    scores = torch.zeros_like(logits)
    scores[positive] = functional.one_hot(wanted[:, 4].long(), len(KINDS)) * overlap.detach()[:, None].sqrt()
    class_loss = functional.binary_cross_entropy_with_logits(logits, scores, reduction="sum")
    return torch.stack([2 * (1 - overlap + distance).sum(), class_loss]) / positive.sum().clamp(min=1)


def export(model: Detector, path: Path, description: str) -> None:
    """Write the model with the tensors and metadata of an Ultralytics v8 detector."""
    buffer, example = io.BytesIO(), (torch.zeros(1, 3, SIDE, SIDE),)
    names = {"input_names": ["images"], "output_names": ["output0"]}
    with warnings.catch_warnings(action="ignore", category=torch.jit.TracerWarning):  # The grid is meant to be fixed.
        torch.onnx.export(model.eval(), example, buffer, **names, opset_version=17, dynamo=False)
    exported = onnx.load_from_string(buffer.getvalue())
    onnx.helper.strip_doc_string(exported)  # They can hold stack traces.
    metadata = {"task": "detect", "stride": 32, "imgsz": [SIDE, SIDE], "names": dict(enumerate(KINDS))}
    onnx.helper.set_model_props(exported, {"description": description} | {k: str(v) for k, v in metadata.items()})
    onnx.save(exported, path)
