"""The tuning values of ranking. Times are in seconds, and bonuses in units of the score."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RankingParameters:
    # Cut points
    lead_in: float = 0.3
    """Left before a first word."""
    beat: float = 0.8
    """Left after a last word or laugh."""
    snap_distance: float = 1.5
    """A cut this near replaces a point in a pause."""
    flash_duration: float = 0.5
    """A shorter piece of a shot at a clip's end looks like a mistake."""
    silence_spacing: float = 4.0
    """Between points where nothing is said."""
    max_unbroken_speech: float = 30.0
    """Longer speech without a pause gets forced points."""

    # Choice of a window
    preferred_lengths: tuple[float, float] = (15.0, 40.0)
    max_search_length: float = 45.0
    max_overrun: float = 1.35
    """Windows are searched up to `max_search_length`, or this multiple of the minimum length."""
    length_penalty: float = 0.003
    """For each second outside `preferred_lengths`."""
    payoff_bonus: float = 0.01
    """For each expected punchline inside."""
    audience_payoff_bonus: float = 0.05
    """The same in a title with an audience, whose laughter signals favour the shortest window."""
    ending_bonus: float = 0.1
    """For ending just after one."""
    set_up_duration: float = 4.0
    set_up_penalty: float = 0.05
    """For one within `set_up_duration` of the start."""
    open_question_penalty: float = 0.03
    pause_bonus: float = 0.015
    """For starting after a long pause, where a new exchange is likely to begin."""
    silence_penalty: float = 0.005
    """For each second of silence at either end, beyond `snap_distance`."""
    cut_bonus: float = 0.015
    scene_bonus: float = 0.03

    # Funny dialogue
    feature_odds_ratio: float = 3.0
    """Multiplies the odds of the humor threshold in a feature: the best of its hundreds of windows
    are overrated."""
    feature_ramp: tuple[float, float] = (300.0, 2700.0)
    """The durations between which that ratio grows from 1."""

    # Laughter
    audience_laughs_per_minute: float = 0.5
    talk_laughs_per_minute: float = 0.2
    character_laugh_weight: float = 0.1
    """Of laughter in a title without an audience, since villains laugh too."""
    supported_threshold_ratio: float = 0.5
    """Of the humor threshold, for dialogue that gets an audience's laugh in such a title."""
    min_words_per_minute: float = 10.0

    # Refinement
    search_margin: float = 5.0
    """How far a proposal's ends may move outwards."""
    audio_margin: float = 5.0
    video_margin: float = 12.0
    score_tolerance: float = 0.02
    """A proposal is refined if it beats the last listed clip by this much."""

    # Guardrail
    distress_margin: float = 2.0
    weak_distress_level: float = 0.25
    """Of the distress curve, on which the model's own threshold is 0.5."""
    flag_probability: float = 0.14
    reject_probability: float = 0.6
    strict_reject_probability: float = 0.3
    clip_end_share: float = 0.2
    joke_clearance: float = 15.0
    """A violation is trimmed off if it is in `clip_end_share`, or this far from the joke."""

    # Programme
    spoiler_share: float = 0.2
    min_spoiler_duration: float = 600.0
    max_leader_duration: float = 300.0
    slate_durations: tuple[float, float] = (2.0, 60.0)
    credits_durations: tuple[float, float] = (10.0, 900.0)
    programme_snap_distances: tuple[float, float] = (3.0, 5.0)
    """How far the programme's start and end move outwards to reach a cut."""
    max_trailer_duration: float = 240.0
    max_trailer_shot_duration: float = 1.8
    min_trailer_shots: int = 20

    # Shows
    min_show_duration: float = 120.0
    topic_word_count: int = 80
    new_topic_share: float = 0.25
    """Of the laughs that end a sentence, this share with the largest change of topic end a bit."""


PARAMETERS = RankingParameters()
