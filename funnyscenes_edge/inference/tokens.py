"""Tokenization and detokenization."""

from collections.abc import Sequence
from itertools import chain

import msgspec
from tokenizers import Tokenizer
from tokenizers.models import Unigram


class TextTokenizer:
    """Loads a `tokenizer.json`. Special tokens such as "</s>" in the input are encoded as text.

    The library's trie for a multilingual unigram vocabulary takes 280 MB and 1 s to build. Each
    call therefore builds a model from only the pieces in its input, which gives the same tokens.
    """

    def __init__(self, definition: bytes) -> None:
        document = msgspec.json.decode(definition)
        model, self._piece_ids = document["model"], dict[str, int]()
        if model.get("type") == "Unigram":
            pieces, self._scores = zip(*model["vocab"], strict=True)
            special_tokens = {token["content"] for token in document["added_tokens"]}
            self._piece_ids = {
                piece: index for index, piece in enumerate(pieces) if piece not in special_tokens
            }
            self._unknown_id, self._max_piece_length = model["unk_id"], max(map(len, pieces))
            self._min_score = min(self._scores)
            model["vocab"], document["added_tokens"] = model["vocab"][: self._unknown_id + 1], []
        self._tokenizer = Tokenizer.from_buffer(msgspec.json.encode(document))
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    @property
    def start_and_separator(self) -> list[int]:
        return list(self._tokenizer.encode("").ids)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if not self._piece_ids:
            return [self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
        normalizer, pre_tokenizer = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
        lines = [
            [word for word, _ in pre_tokenizer.pre_tokenize_str(normalizer.normalize_str(text))]
            for text in texts
        ]
        tokens = self._tokenize_words(set(chain(*lines)))
        return [[token for word in line for token in tokens[word]] for line in lines]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens))

    def _tokenize_words(self, words: set[str]) -> dict[str, list[int]]:
        substrings = {
            word[start : start + length]
            for word in words
            for start in range(len(word))
            for length in range(1, min(self._max_piece_length, len(word) - start) + 1)
        }
        pieces = sorted(substrings & self._piece_ids.keys())
        token_ids = [self._unknown_id, *(self._piece_ids[piece] for piece in pieces)]
        scored = [(piece, self._scores[self._piece_ids[piece]]) for piece in pieces]
        # Unknown characters are scored from the minimum piece score. Words contain no spaces.
        model = Unigram([(" ", self._min_score), *scored], unk_id=0)
        return {word: [token_ids[token.id] for token in model.tokenize(word)] for word in words}
