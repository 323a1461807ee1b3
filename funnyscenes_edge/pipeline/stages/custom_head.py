"""Paper B's stages, which run only if the pack has a studio's own punchline head."""

from collections.abc import Callable, Sequence

from funnyscenes_edge.analysis.text.custom_head import add_context, compute_text_features
from funnyscenes_edge.analysis.video.utterance_frames import embed_utterance_frames
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.pipeline.runner import StageContext, stage
from funnyscenes_edge.pipeline.stages.video import decode_video


@stage(1, slots=["shot_text", "shot_picture"], cached=False)
def utterance_features(
    context: StageContext, lines: Sequence[Line], kinds: Sequence[str]
) -> dict[str, Floats]:
    """Each line's "text" features in its context, and its "video" features if `kinds` has them."""
    features = {"text": compute_text_features(lines, context.models.get_graph("shot_text"))}
    if "video" in kinds:
        encoder = context.models.get_graph("shot_picture")
        features["video"] = add_context(
            embed_utterance_frames(decode_video(context), lines, encoder)
        )
    return features


@stage(1, lazy_inputs=[utterance_features], slots=["punchline"])
def custom_punchlines(
    context: StageContext,
    get_features: Callable[[Sequence[Line], Sequence[str]], dict[str, Floats]],
    lines: Sequence[Line],
) -> Floats:
    head = context.models.get_graph("punchline")
    return head(**get_features(lines, head.options["reads"]))["punchline"]
