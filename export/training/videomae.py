"""Paper B's video features: VideoMAE on 16 frames across a context and its target."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import VideoMAEModel

from funnyscenes_edge.analysis.video.utterance_frames import sample_stills
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.source import Source
from funnyscenes_export.training.loop import DEVICE

_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class VideoMae:
    def __init__(self, source: str) -> None:
        """`source` is a hub ID or a directory. Raises `OSError` if it is unavailable."""
        self.source = source
        self._model = VideoMAEModel.from_pretrained(source, use_safetensors=True).eval()
        torch.nn.Module.to(self._model, DEVICE)

    @torch.no_grad()
    def embed(self, source: Source, spans: Sequence[Span]) -> Floats:
        embeddings = {}
        for index, stills in sample_stills(
            read_frames(source, DamageLog()), spans, self._model.config.num_frames
        ):
            pixels = (torch.tensor(stills) / 255 - torch.tensor(_MEAN)) / torch.tensor(_STD)
            states = self._model(pixels.permute(0, 3, 1, 2)[None].to(DEVICE)).last_hidden_state
            embeddings[index] = states[0].mean(dim=0).cpu().numpy()
        return np.stack([embeddings[index] for index in range(len(spans))])
