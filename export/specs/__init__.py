"""Assigns export specs to slots."""

from pathlib import Path

from funnyscenes_export.specs import audio, text, video
from funnyscenes_export.specs.files import ModelFiles


def fill_slots(checkpoints: Path | None = None, speech_model: str = "base") -> audio.Slots:
    """Return each slot's specs, using the bundled weights unless `checkpoints` overrides them."""
    files = ModelFiles(checkpoints)
    files.validate_checkpoint_names()
    audio_events = audio.build_audio_event_specs(files)
    encoders = {
        "text": text.build_shot_text_spec(files),
        "video": video.build_shot_picture_spec(files),
    }
    return {
        "shots": [video.build_shots_spec(files)],
        "shot_picture": [encoders["video"]],
        "shot_text": [encoders["text"]],
        "boundary": [video.build_boundary_spec(files)],
        "subjects": [video.build_subjects_spec(files)],
        "laughter": audio_events,
        "distress": audio_events,
        "voice": audio_events,
        "speech": audio.build_speech_specs(files, speech_model),
        "speech_cache": [audio.build_cache_update_spec()],
        **text.build_humor_specs(files),
        "sentence": [text.build_sentence_spec(files)],
        **text.build_custom_head_specs(files, encoders),
        **audio.build_resnet_specs(files),
        **audio.build_panns_spec(files),
    }
