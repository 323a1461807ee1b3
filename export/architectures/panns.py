"""PANNs (Kong et al., 2020): Cnn14 and MobileNetV1, with their checkpoints' layer names."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from funnyscenes_edge.analysis.audio.detection import DISTRESS_KINDS
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_export.architectures.spectrogram import MelPower

MEL_COUNT, CLASS_COUNT, FRAMES_PER_SECOND, FRAMES_PER_SEGMENT = 64, 527, 100, 32
AUDIOSET_CLASSES = {"crying": [22, 23, 24], "screaming": [14], "moaning": [25, 38]}
_MAX_FREQUENCY_HZ = {16_000: 8000, 32_000: 14_000}
_MOBILENET_LAYERS = (
    *((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2)),
    *((512, 1),) * 5,
    *((1024, 2), (1024, 1)),
)


class Panns(nn.Module):
    def __init__(self, rate: int, width: int) -> None:
        super().__init__()
        self.rate = rate
        fft_size, hop_length = rate * 32 // 1000, rate // FRAMES_PER_SECOND
        self.mel = MelPower(rate, fft_size, hop_length, MEL_COUNT, 50, _MAX_FREQUENCY_HZ[rate])
        self.bn0 = nn.BatchNorm2d(MEL_COUNT)
        self.fc1 = nn.Linear(width, width)
        self.fc_audioset = nn.Linear(width, CLASS_COUNT)

    def run_backbone(self, image: Tensor) -> Tensor:
        raise NotImplementedError

    def embed_segments(self, samples: Tensor) -> Tensor:
        """Return [B, width, segments], with one segment per 0.32 s."""
        decibels = 10 * self.mel(samples).clamp(min=1e-10).log10()
        return self.run_backbone(self.bn0(decibels[..., None]).permute(0, 3, 2, 1)).mean(dim=3)

    def classify(self, pooled: Tensor) -> Tensor:
        return torch.sigmoid(self.fc_audioset(self.fc1(pooled).relu()))

    def classify_segments(self, samples: Tensor) -> Tensor:
        """Pool over 1 s windows, as the decision-level model does. The other published models pool
        over the entire clip."""
        embeddings = self.embed_segments(samples)[
            ..., None
        ]  # max_pool1d cannot export a dynamic length
        pool_arguments = (3, 1), 1, (1, 0)
        pooled = functional.max_pool2d(embeddings, *pool_arguments) + functional.avg_pool2d(
            embeddings, *pool_arguments
        )
        return self.classify(pooled[..., 0].transpose(1, 2))

    def forward(self, samples: Tensor) -> dict[str, Tensor]:
        class_scores = self.classify_segments(samples)
        frames_per_step = FRAMES_PER_SECOND // STEPS_PER_SECOND
        scores_by_kind = [
            class_scores[..., AUDIOSET_CLASSES[kind]].amax(dim=2) for kind in DISTRESS_KINDS
        ]
        kind_scores = torch.stack(scores_by_kind, dim=2)
        steps = torch.arange(samples.shape[1] // (self.rate // STEPS_PER_SECOND)).to(
            kind_scores.device
        )
        # Pad for the steps after the last complete segment.
        kind_scores = torch.cat([kind_scores, kind_scores[:, -1:]], dim=1)
        kind_scores = kind_scores.index_select(
            1, (steps * frames_per_step + frames_per_step // 2) // FRAMES_PER_SEGMENT
        )
        return {"distress": kind_scores.amax(dim=2), "distress_kind": kind_scores}


class _ConvBlock(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(in_channels, out_channels, 3, padding=1, bias=False)
        self.conv2 = nn.Conv2d(out_channels, out_channels, 3, padding=1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(out_channels), nn.BatchNorm2d(out_channels)

    def forward(self, image: Tensor) -> Tensor:
        return functional.relu(self.bn2(self.conv2(self.bn1(self.conv1(image)).relu())))


class Cnn14(Panns):
    WIDTHS = (1, 64, 128, 256, 512, 1024, 2048)

    def __init__(self, rate: int) -> None:
        super().__init__(rate, self.WIDTHS[-1])
        for block_number, widths in enumerate(pairwise(self.WIDTHS), 1):
            self.add_module(f"conv_block{block_number}", _ConvBlock(*widths))

    def run_backbone(self, image: Tensor) -> Tensor:
        *pooled_blocks, last_block = (
            block for block in self.children() if isinstance(block, _ConvBlock)
        )
        for block in pooled_blocks:
            image = functional.avg_pool2d(block(image), 2)
        return last_block.forward(image)


class MobileNetV1(Panns):
    def __init__(self, rate: int = 32_000) -> None:
        super().__init__(rate, _MOBILENET_LAYERS[-1][0])
        width = 32
        self.features = nn.Sequential(nn.Sequential(*self._make_depthwise_layers(1, width, 2)))
        for out_channels, pool_size in _MOBILENET_LAYERS:
            pointwise = (
                nn.Conv2d(width, out_channels, 1, bias=False),
                nn.BatchNorm2d(out_channels),
                nn.ReLU(),
            )
            self.features.append(
                nn.Sequential(*self._make_depthwise_layers(width, width, pool_size), *pointwise)
            )
            width = out_channels

    @staticmethod
    def _make_depthwise_layers(
        in_channels: int, out_channels: int, pool_size: int
    ) -> list[nn.Module]:
        conv = nn.Conv2d(in_channels, out_channels, 3, padding=1, groups=in_channels, bias=False)
        return [conv, nn.AvgPool2d(pool_size), nn.BatchNorm2d(out_channels), nn.ReLU()]

    def run_backbone(self, image: Tensor) -> Tensor:
        features: Tensor = self.features(image)
        return features
