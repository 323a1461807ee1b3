"""Synthesized speech with known word start times. Requires espeak-ng."""

import ctypes
import ctypes.util
from functools import cache
from itertools import takewhile

import numpy as np
from scipy.signal import resample_poly

from funnyscenes_edge.media.audio import SAMPLE_RATE

_SYNCHRONOUS, _UTF8, _WORD, _SPEED = 2, 1, 1, 1


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "id", "letter", "length", "ms", "sample")),
        *((name, ctypes.c_void_p) for name in ("user", "value")),
    )


_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event)
)


@cache
def _load_espeak():
    library = ctypes.CDLL(ctypes.util.find_library("espeak-ng"))
    return library, library.espeak_Initialize(_SYNCHRONOUS, 0, None, 0)


def speak(text, voice="en-us", speed=160):
    """Return the samples, and start times by word index. espeak-ng omits some short words."""
    (library, sample_rate), blocks, starts = _load_espeak(), [], {}

    @_Callback
    def handle_samples(samples, sample_count, events):
        blocks.append(samples[:sample_count] if sample_count else [])
        for event in takewhile(lambda event: event.type, events):
            if event.type == _WORD:
                starts.setdefault(len(text[: event.letter].split()) - 1, event.ms / 1000)
        return 0

    library.espeak_SetSynthCallback(handle_samples)
    library.espeak_SetVoiceByName(voice.encode())
    library.espeak_SetParameter(_SPEED, speed, 0)
    data = text.encode()
    library.espeak_Synth(data, ctypes.c_size_t(len(data) + 1), 0, 1, 0, _UTF8, None, None)
    samples = resample_poly(np.concatenate(blocks) / 2**15, SAMPLE_RATE, sample_rate)
    return samples[: np.flatnonzero(np.abs(samples) > 0.005).max(initial=1)].astype(
        np.float32
    ), starts
