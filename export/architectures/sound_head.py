"""Laughter, distress and speech, classified from the speech encoder's layers."""

from torch import Tensor, nn

from funnyscenes_edge.analysis.audio.detection import DISTRESS_KINDS

TARGETS = ("laughter", "speech", "distress", *DISTRESS_KINDS, "audience")
DISTRESS_KIND_TARGETS = slice(TARGETS.index(DISTRESS_KINDS[0]), TARGETS.index("audience"))
WHISPER_BASE_TAPS = 5 * 512


class SoundHead(nn.Module):
    """Without `has_audience`, as in checkpoints of release 0.1, the last target is left out."""

    def __init__(
        self, tap_count: int = WHISPER_BASE_TAPS, width: int = 192, has_audience: bool = False
    ) -> None:
        super().__init__()
        self.targets = TARGETS if has_audience else TARGETS[:-1]
        self.reduce = nn.Sequential(
            nn.BatchNorm1d(tap_count, affine=False),
            nn.Dropout1d(0.3),
            nn.Conv1d(tap_count, width, 1),
        )
        self.context = nn.ModuleList(
            nn.Sequential(
                nn.GELU(),
                nn.Dropout(0.2),
                nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation),
            )
            for dilation in (1, 2, 3)
        )
        self.classify = nn.Sequential(nn.GELU(), nn.Conv1d(width, len(self.targets), 1))

    def compute_logits(self, taps: Tensor) -> Tensor:
        """Map [B, features, steps] to [B, steps, targets]."""
        hidden = self.reduce(taps)
        for block in self.context:
            hidden = hidden + block(hidden)
        logits: Tensor = self.classify(hidden)
        return logits.transpose(1, 2)

    def forward(self, taps: Tensor) -> dict[str, Tensor]:
        probabilities = self.compute_logits(taps).sigmoid()
        return {
            name: probabilities[..., index]
            for index, name in enumerate(self.targets)
            if name not in DISTRESS_KINDS
        } | {"distress_kind": probabilities[..., DISTRESS_KIND_TARGETS]}
