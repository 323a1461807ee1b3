"""A TF-IDF SVM on each set of lines, as a baseline for the humor model.

python benchmarks/tf_idf.py DATA
"""

import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from funnyscenes_export.measure.text import LINE_SETS, load_test_passages
from funnyscenes_export.training.passages import load_passages


def get_columns(passages):
    texts = [text for passage in passages for text in passage.texts]
    return texts, [int(laugh) for passage in passages for laugh in passage.line_targets[:, 0]]


if __name__ == "__main__":
    for name in LINE_SETS:
        path = Path(sys.argv[1], "text", f"{name}.jsonl.gz")
        vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        model = make_pipeline(vectorizer, LinearSVC(C=0.05, class_weight="balanced"))
        model.fit(*get_columns([item for item in load_passages(path) if item.split == "train"]))
        texts, laughs = get_columns(load_test_passages(path))
        print(f"{name}: line AUC {roc_auc_score(laughs, model.decision_function(texts)):.3f}")
