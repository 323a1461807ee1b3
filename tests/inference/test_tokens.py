import pytest
from constants import ANOTHER_SKETCH
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from funnyscenes_edge.inference.tokens import TextTokenizer
from funnyscenes_export import hub


@pytest.fixture(scope="module")
def both_tokenizers():
    definition = (hub.MINILM.get_directory() / "tokenizer.json").read_bytes()
    library = Tokenizer.from_buffer(definition)
    library.no_truncation()
    return TextTokenizer(definition), library


@given(st.lists(st.text(max_size=40) | st.sampled_from([*ANOTHER_SKETCH, "Ну, это же смешно!"])))
def test_tokens_match_full_vocabulary_tokenizer(both_tokenizers, texts):
    ours, library = both_tokenizers
    assert ours.encode(texts) == [library.encode(t, add_special_tokens=False).ids for t in texts]


def test_a_control_token_in_a_subtitle_is_text(both_tokenizers):
    ours, _ = both_tokenizers
    assert not set(ours.encode(["<s>struck out</s>"])[0]) & set(ours.start_and_separator)
