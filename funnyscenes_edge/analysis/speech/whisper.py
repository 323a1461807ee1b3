"""Whisper decoding of 30 s windows into text and timestamp tokens."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress

import numpy as np

from funnyscenes_edge.analysis.speech.decoder_state import create_decoder_state
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.inference.tokens import TextTokenizer

WINDOW_SECONDS = 30
TIMESTAMP_SECONDS = 0.02
MAX_TOKENS = 224
NO_SPEECH_THRESHOLD = 0.6
LOG_PROBABILITY_THRESHOLD = -1.0
COMPRESSION_THRESHOLD = 2.4
TEMPERATURES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
_POOLED_STATE_COUNT = 2


@dataclass(frozen=True)
class Vocabulary:
    """Special token IDs. Text tokens are below `end`; timestamps start at `first_time`."""

    start: int
    end: int
    transcribe: int
    no_speech: int
    first_time: int
    languages: dict[str, int]
    suppressed: list[int]

    @property
    def no_timestamps(self) -> int:
        return self.first_time - 1


@dataclass
class Hypothesis:
    """The transcript of one window, as far as it is decoded."""

    temperature: float
    tokens: list[int] = field(default_factory=list)
    attention: list[Floats] = field(default_factory=list)
    """The cross-attention with which each token was sampled."""
    sum_log_probability: float = 0.0
    has_repetition: bool = False
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def is_low_confidence(self) -> bool:
        return self.sum_log_probability / (len(self.tokens) + 1) < LOG_PROBABILITY_THRESHOLD

    def extend(
        self, logits: Floats, attention: Floats, vocabulary: Vocabulary, tokenizer: TextTokenizer
    ) -> bool:
        """Sample the next token, and return whether decoding should continue."""
        scores = apply_token_rules(logits, self.tokens, vocabulary)
        noise = self.temperature * self.rng.gumbel(size=len(scores)) if self.temperature else 0
        token = int((scores + noise).argmax())
        self.sum_log_probability += float(scores[token])
        if token == vocabulary.end:
            return False
        self.tokens.append(token)
        self.attention.append(attention.repeat(_POOLED_STATE_COUNT))
        self.has_repetition = is_repetitive(
            tokenizer.decode([token_id for token_id in self.tokens if token_id < vocabulary.end])
        )
        return len(self.tokens) < MAX_TOKENS and not self.has_repetition


@dataclass(frozen=True)
class EncoderOutput:
    """Encoder states of a batch of windows, and the outputs of the first decoder step."""

    states: Floats
    cache: Floats
    no_speech: Floats
    language_probabilities: Floats


class Whisper:
    """Decodes windows in batches, because each decoder step reads all of the weights."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._encoder, self._decoder = models.get_chain("speech")
        self.vocabulary = Vocabulary(**self._decoder.options["vocabulary"])
        self.batch_size, self.stream_count = self._decoder.batch_size, self._decoder.stream_count

    def encode(self, windows: Sequence[Floats]) -> EncoderOutput:
        vocabulary, states = (
            self.vocabulary,
            np.concatenate(list(map(self._encode_window, windows))),
        )
        # Average adjacent states: this halves the cross-attention cost at equal accuracy.
        states = states.reshape(len(states), -1, _POOLED_STATE_COUNT, states.shape[2]).mean(axis=2)
        first_step = self._run_first_step([[vocabulary.start]] * len(windows), states)
        logits, languages = first_step["logits"][:, 0], list(vocabulary.languages.values())
        return EncoderOutput(
            states,
            first_step["cache_added"],
            np.exp(_log_softmax(logits)[:, vocabulary.no_speech]),
            np.exp(_log_softmax(logits[:, languages])),
        )

    def decode(
        self, encoded: EncoderOutput, language: str, temperatures: Sequence[float] = TEMPERATURES
    ) -> list[Hypothesis | None]:
        """Return each window's transcript: empty for silence, None if every temperature fails."""
        results: dict[int, Hypothesis] = {}
        for temperature in temperatures:
            rows = [row for row in range(len(encoded.states)) if row not in results]
            decode_batch = partial(self._decode_batch, encoded, language, temperature, rows)
            hypotheses = chain(*self._decoder.map_batches(decode_batch, len(rows)))
            for row, hypothesis in zip(rows, hypotheses, strict=True):
                if hypothesis.is_low_confidence and encoded.no_speech[row] > NO_SPEECH_THRESHOLD:
                    results[row] = Hypothesis(temperature)
                elif not hypothesis.is_low_confidence and not hypothesis.has_repetition:
                    results[row] = hypothesis
        return [results.get(row) for row in range(len(encoded.states))]

    def compute_attention(self, samples: Floats, tokens: list[int], language: str) -> Floats:
        """Return the [tokens, frames] cross-attention, with `tokens` teacher-forced."""
        vocabulary = self.vocabulary
        language_token = vocabulary.languages.get(language, vocabulary.languages["en"])
        prompt = [
            vocabulary.start,
            language_token,
            vocabulary.transcribe,
            vocabulary.no_timestamps,
            *tokens,
        ]
        attention: Floats = self._run_first_step([prompt], self._encode_window(samples))[
            "attention"
        ][0]
        return attention[-len(tokens) - 1 : -1]

    def tokenize(self, text: str) -> list[int]:
        return self._decoder.tokenizer.encode([text])[0]

    def detokenize(self, tokens: list[int]) -> str:
        return self._decoder.tokenizer.decode(tokens).strip()

    def _encode_window(self, samples: Floats) -> Floats:
        return self._encoder(samples=samples[np.newaxis])["states"]

    def _run_first_step(self, tokens: list[list[int]], states: Floats) -> dict[str, Array]:
        empty_cache = np.zeros((len(tokens), *self._decoder.options["cache"]), np.float32)
        token_array, cached = np.array(tokens, np.int64), np.zeros(1, np.int64)
        return self._decoder(tokens=token_array, cache=empty_cache, cached=cached, states=states)

    def _decode_batch(
        self,
        encoded: EncoderOutput,
        language: str,
        temperature: float,
        rows: list[int],
        batch: slice,
    ) -> list[Hypothesis]:
        """Decode the windows `rows[batch]` to their ends, removing each from the batch there."""
        vocabulary, tokenizer, rows = self.vocabulary, self._decoder.tokenizer, rows[batch]
        state = create_decoder_state(self._models, encoded.cache[rows], encoded.states[rows])
        active = hypotheses = [Hypothesis(temperature) for _ in rows]
        tokens = [[vocabulary.languages[language], vocabulary.transcribe]] * len(rows)
        while True:
            outputs = state.run_step(np.array(tokens, np.int64))
            is_active = [
                hypothesis.extend(logits[-1], attention[-1], vocabulary, tokenizer)
                for hypothesis, logits, attention in zip(active, *outputs, strict=True)
            ]
            if not (active := list(compress(active, is_active))):
                return hypotheses
            state.advance(np.flatnonzero(is_active))
            tokens = [hypothesis.tokens[-1:] for hypothesis in active]


def apply_token_rules(logits: Floats, tokens: list[int], vocabulary: Vocabulary) -> Floats:
    """Return log probabilities under Whisper's timestamp rules: text is enclosed by a pair of
    timestamps, and timestamps never decrease."""
    scores: Floats = logits.astype(np.float32)
    scores[vocabulary.suppressed] = -np.inf
    scores[vocabulary.end + 1 : vocabulary.first_time] = -np.inf
    timestamps = [token for token in tokens if token >= vocabulary.first_time]
    last_is_timestamp = bool(tokens) and tokens[-1] >= vocabulary.first_time
    is_segment_open = last_is_timestamp and (
        len(tokens) == 1 or tokens[-2] >= vocabulary.first_time
    )
    if not tokens:
        scores[: vocabulary.first_time] = -np.inf
    elif is_segment_open:
        scores[vocabulary.first_time :] = -np.inf
    elif last_is_timestamp:
        scores[: vocabulary.end] = -np.inf
    if timestamps:
        scores[vocabulary.first_time : timestamps[-1] + (0 if last_is_timestamp else 1)] = -np.inf
    weights = np.exp(scores - scores.max())
    if weights[vocabulary.first_time :].sum() > weights[: vocabulary.first_time].max():
        scores[: vocabulary.first_time] = -np.inf
    return _log_softmax(scores)


def _log_softmax(logits: Floats) -> Floats:
    """SciPy has this, but importing it would slow the start of every scan."""
    shifted: Floats = logits - logits.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


def is_repetitive(text: str) -> bool:
    data = text.encode()
    return len(data) > COMPRESSION_THRESHOLD * len(zlib.compress(data))
