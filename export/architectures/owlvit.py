"""OWL-ViT as a face and body detector, with fixed text queries and a fixed input size."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import CLIPTokenizer, OwlViTForObjectDetection
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from funnyscenes_edge.analysis.video.subjects import INPUT_HEIGHT, INPUT_WIDTH

_FACE_QUERIES = ("human face", "the face of a cartoon character", "the head of an animal")
_BODY_QUERIES = ("person", "animal", "cartoon character")


class SubjectDetector(nn.Module):
    """Maps uint8 [B, 352, 640, 3] to a box and two scores per patch. The queries are embedded
    here, so the text encoder is not part of the graph."""

    def __init__(self, model_directory: Path) -> None:
        super().__init__()
        model: Any = OwlViTForObjectDetection.from_pretrained(
            model_directory, dtype=torch.float32, attn_implementation="eager"
        )
        tokenizer = CLIPTokenizer.from_pretrained(model_directory)
        tokens = tokenizer([*_FACE_QUERIES, *_BODY_QUERIES], padding=True, return_tensors="pt")
        embeddings = model.owlvit.vision_model.embeddings
        rows, columns = (side // embeddings.patch_size for side in (INPUT_HEIGHT, INPUT_WIDTH))
        with torch.no_grad():
            text = model.owlvit.text_model(**tokens).pooler_output
            self.queries = nn.Buffer(model.owlvit.text_projection(text)[None])
            positions = embeddings.interpolate_pos_encoding(
                torch.empty(1, 1 + rows * columns, embeddings.embed_dim), INPUT_HEIGHT, INPUT_WIDTH
            )[0]
        embeddings.position_embedding = nn.Embedding(len(positions), embeddings.embed_dim)
        embeddings.position_embedding.weight = nn.Parameter(positions)
        embeddings.position_ids = torch.arange(len(positions))[None]
        model.num_patches_height, model.num_patches_width = rows, columns
        model.box_bias = model.compute_box_bias(rows, columns)
        del model.owlvit.text_model
        self.model = model

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        mean, deviation = torch.tensor(OPENAI_CLIP_MEAN), torch.tensor(OPENAI_CLIP_STD)
        pixels = (images.float() / 255 - mean) / deviation
        feature_map, _ = self.model.image_embedder(pixels.permute(0, 3, 1, 2))
        features = feature_map.flatten(1, 2)
        scores = self.model.class_predictor(features, self.queries)[0].sigmoid()
        return {
            "boxes": self.model.box_predictor(features, feature_map),
            "face": scores[..., : len(_FACE_QUERIES)].amax(-1),
            "body": scores[..., len(_FACE_QUERIES) :].amax(-1),
        }
