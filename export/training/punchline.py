"""Paper B's comparison of humor classifiers, and training of its projection head."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, combinations
from pathlib import Path

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from transformers import AutoTokenizer

from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_export.architectures.adapters import add_adapters
from funnyscenes_export.architectures.projection import ProjectionHead
from funnyscenes_export.architectures.text_encoder import load_text_encoder
from funnyscenes_export.errors import DataError
from funnyscenes_export.training.loop import DEVICE, TrainingRun, fit
from funnyscenes_export.training.utterance_set import UtteranceSet

SPLIT_COUNT, TEST_FRACTION = 4, 0.2
MIN_EXAMPLES_PER_CLASS = 5
_HEAD_BATCH_SIZE, _HEAD_EPOCHS = 32, 10
_BERT_BATCH_SIZE, _BERT_EPOCHS, _BERT_MAX_TOKENS = 16, 2, 128

Method = Callable[[Array, Array], Floats]
"""Maps (train indices, test indices) to test scores. A positive score predicts a laugh."""


@dataclass(frozen=True)
class Metrics:
    f1: float
    balanced_accuracy: float
    auc: float


def compare_methods(
    data: UtteranceSet, bert: Path | None, seed: int
) -> Iterator[tuple[str, Metrics]]:
    """Yield each method's metrics, averaged over the stratified splits."""
    if (
        minority_count := int(np.bincount(data.laughs, minlength=2).min())
    ) < MIN_EXAMPLES_PER_CLASS:
        raise DataError(
            f"each class (laugh, no laugh) requires at least {MIN_EXAMPLES_PER_CLASS} "
            f"utterances, got {minority_count}"
        )
    splitter = StratifiedShuffleSplit(SPLIT_COUNT, test_size=TEST_FRACTION, random_state=seed)
    splits = list(splitter.split(data.laughs, data.laughs))
    with tempfile.TemporaryDirectory() as temp_directory:
        run = TrainingRun(Path(temp_directory, "fold.safetensors"), 0, seed)
        for name, method in _iter_methods(data, bert, run):
            yield (
                name,
                Metrics(
                    *np.mean(
                        [
                            _compute_metrics(method(train, test), data.laughs[test])
                            for train, test in splits
                        ],
                        axis=0,
                    )
                ),
            )


def train_head(
    data: UtteranceSet, modalities: Sequence[str], run: TrainingRun, rows: Array | None = None
) -> ProjectionHead:
    rows = np.arange(len(data.laughs)) if rows is None else rows
    widths = {modality: data.features[modality].shape[1] for modality in modalities}
    torch.manual_seed(run.seed)
    head, laughs = ProjectionHead(widths), torch.tensor(data.laughs, device=DEVICE).float()

    def compute_loss(batch: Tensor) -> Tensor:
        return cross_entropy(
            head.logits(_gather_features(data, modalities, batch.numpy())).float(), laughs[batch]
        )

    notes = {
        "shape": {"widths": widths},
        "encoders": {modality: data.encoders.get(modality) for modality in modalities},
    }
    steps = run.steps or max(10, _HEAD_EPOCHS * len(rows) // _HEAD_BATCH_SIZE)
    fit(
        head,
        partial(_sample_balanced_batch, data, rows, _HEAD_BATCH_SIZE),
        compute_loss,
        replace(run, steps=steps, notes=notes),
        5e-4,
    )
    return head.eval()


def _iter_methods(
    data: UtteranceSet, bert: Path | None, run: TrainingRun
) -> Iterator[tuple[str, Method]]:
    yield "always funny", lambda _, test: np.ones(len(test))
    yield "TF-IDF SVM", partial(_run_tf_idf, data)
    if bert:
        yield "BERT", partial(_run_bert, data, bert, run)
    for modality_count in range(1, len(data.features) + 1):
        for modalities in combinations(data.features, modality_count):
            yield f"SVM: {' + '.join(modalities)}", partial(_run_svm, data, modalities)
            yield (
                f"projection: {' + '.join(modalities)}",
                partial(_run_projection, data, modalities, run),
            )


def _run_tf_idf(data: UtteranceSet, train: Array, test: Array) -> Floats:
    texts = np.array(
        [
            f"{context} {target}"
            for context, target in zip(data.contexts, data.targets, strict=True)
        ],
        object,
    )
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC(class_weight="balanced"))
    return np.asarray(model.fit(texts[train], data.laughs[train]).decision_function(texts[test]))


def _run_svm(data: UtteranceSet, modalities: Sequence[str], train: Array, test: Array) -> Floats:
    features = np.hstack([data.features[modality] for modality in modalities])
    model = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    return np.asarray(
        model.fit(features[train], data.laughs[train]).decision_function(features[test])
    )


def _run_projection(
    data: UtteranceSet, modalities: Sequence[str], run: TrainingRun, train: Array, test: Array
) -> Floats:
    logits = train_head(data, modalities, run, train).logits(
        _gather_features(data, modalities, test)
    )
    return logits.detach().cpu().numpy()


def _run_bert(
    data: UtteranceSet, model_directory: Path, run: TrainingRun, train: Array, test: Array
) -> Floats:
    """Fine-tune BERT with adapters on (context, target) sentence pairs."""
    tokenizer = AutoTokenizer.from_pretrained(model_directory, truncation_side="left")
    encoder = load_text_encoder(model_directory)
    torch.manual_seed(run.seed)
    add_adapters(encoder)
    model = nn.ModuleDict({"encoder": encoder, "head": nn.Linear(encoder.config.hidden_size, 1)})

    def compute_logits(rows: Sequence[int]) -> Tensor:
        pairs = ([texts[row] for row in rows] for texts in (data.contexts, data.targets))
        tokens = tokenizer(
            *pairs, padding=True, truncation=True, max_length=_BERT_MAX_TOKENS, return_tensors="pt"
        )
        scores: Tensor = model["head"](encoder(**tokens.to(DEVICE)).last_hidden_state[:, 0])
        return scores[:, 0].float()

    def compute_loss(batch: Tensor) -> Tensor:
        return cross_entropy(
            compute_logits(batch.tolist()), torch.tensor(data.laughs)[batch].float().to(DEVICE)
        )

    steps = max(2, _BERT_EPOCHS * len(train) // _BERT_BATCH_SIZE)
    fit(
        model,
        partial(_sample_balanced_batch, data, train, _BERT_BATCH_SIZE),
        compute_loss,
        replace(run, steps=steps),
        5e-4,
    )
    with torch.no_grad():
        return (
            torch.cat([compute_logits(rows) for rows in batched(test.tolist(), _BERT_BATCH_SIZE)])
            .cpu()
            .numpy()
        )


def _sample_balanced_batch(
    data: UtteranceSet, rows: Array, batch_size: int, rng: np.random.Generator
) -> Array:
    return np.concatenate(
        [rng.choice(rows[data.laughs[rows] == laugh], batch_size // 2) for laugh in (0, 1)]
    )


def _gather_features(
    data: UtteranceSet, modalities: Sequence[str], rows: Array
) -> dict[str, Tensor]:
    return {
        modality: torch.tensor(data.features[modality][rows], device=DEVICE)
        for modality in modalities
    }


def _compute_metrics(scores: Floats, laughs: Array) -> tuple[float, float, float]:
    return (
        f1_score(laughs, scores > 0),
        balanced_accuracy_score(laughs, scores > 0),
        roc_auc_score(laughs, scores),
    )
