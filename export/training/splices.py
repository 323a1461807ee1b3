"""Synthetic edits with labelled cuts and hard negatives (flashes, pans, occlusions).

`plan_edits` samples parameters on the CPU, and `render` applies them on the frame bank's device.
Shots alternate between two tracks, and a transition blends the tracks.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from funnyscenes_edge.analysis.video.shots import THUMBNAIL_HEIGHT, THUMBNAIL_WIDTH
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_export.training.footage import Footage

FRAME_COUNT = 128
_HEIGHT, _WIDTH = 2 * THUMBNAIL_HEIGHT, 2 * THUMBNAIL_WIDTH
_TIME = np.arange(FRAME_COUNT)
_Y, _X = np.mgrid[-1 : 1 : _HEIGHT * 1j, -1 : 1 : _WIDTH * 1j]

Plan = dict[str, Array]


@dataclass(frozen=True)
class _CameraSetup:
    """A camera setup. Angles on the same location share `take` and `grade`."""

    take: range
    grade: Floats
    zoom: float
    centre: Floats
    mirrored: bool


def plan_edits(footage: Footage, edit_count: int, rng: Generator) -> Plan:
    edits = [_plan_edit(footage, rng) for _ in range(edit_count)]
    return {key: np.stack([edit[key] for edit in edits]).astype(np.float32) for key in edits[0]}


def render(frames: Tensor, plan: dict[str, Tensor]) -> Tensor:
    """Return uint8 [B, FRAME_COUNT, 27, 48, 3] from a bank of uint8 frames."""
    is_visible = torch.stack([plan["mix"] < 1, plan["mix"] > 0], dim=2)
    tracks = torch.zeros(*is_visible.shape, 3, _HEIGHT, _WIDTH, device=frames.device)
    tracks[is_visible] = _composite_frames(
        frames, *(plan[key][is_visible] for key in ("index", "camera", "actor", "grade"))
    )

    def broadcast_parameter(key: str) -> Tensor:
        return plan[key][..., None, None, None]

    mix = broadcast_parameter("mix")
    wiped = (20 * (1.05 * mix - plan["wipe_shape"][:, None, None])).clamp(0, 1)
    video = (
        tracks[:, :, 0]
        .lerp(tracks[:, :, 1], mix.lerp(wiped, broadcast_parameter("wiping")))
        .clamp(0, 1)
    )
    video = video * broadcast_parameter("gain") + broadcast_parameter("lift")
    caption = plan["caption"][:, None] * broadcast_parameter("captioned")
    overlay = plan["overlay"][:, None]
    video = (video + caption).clamp(0, 1).lerp(overlay[:, :, :3], overlay[:, :, 3:])
    downsampled = functional.avg_pool2d(video.flatten(0, 1), 2)
    blurred = functional.avg_pool2d(downsampled, 3, 1, 1, count_include_pad=False)
    video = downsampled.lerp(blurred, broadcast_parameter("blur").flatten(0, 1)).view(
        *is_visible.shape[:2], *downsampled.shape[1:]
    )
    video = video + torch.randn_like(video) * broadcast_parameter("noise")
    return (255 * video).round().clamp(0, 255).byte().permute(0, 1, 3, 4, 2)


def _composite_frames(
    frame_bank: Tensor, index: Tensor, camera: Tensor, foreground: Tensor, grade: Tensor
) -> Tensor:
    """Composite an elliptical foreground over a background, each with its own affine transform."""
    x, y = (torch.from_numpy(axis).to(camera) for axis in (_X, _Y))
    points = torch.stack([x, y, torch.ones_like(x)], dim=2).flatten(0, 1)
    grid = (points @ camera.flatten(0, 1).transpose(1, 2)).view(-1, _HEIGHT, _WIDTH, 2)
    sources = frame_bank[index.long().flatten()].permute(0, 3, 1, 2).float()
    layers = functional.grid_sample(sources, grid, padding_mode="reflection", align_corners=True)
    left, top, width, height = foreground[..., None, None, None].unbind(1)
    alpha = (6 * (1 - ((x[:1] - left) / width) ** 2 - ((y[:, :1] - top) / height) ** 2)).clamp(0, 1)
    pixels = layers[::2].lerp(layers[1::2], alpha).flatten(2)
    return (grade[..., :3] / 255 @ pixels + grade[..., 3:]).view(-1, 3, _HEIGHT, _WIDTH)


def _plan_edit(footage: Footage, rng: Generator) -> Plan:
    plan = _plan_effects(rng)
    plan |= {key: np.zeros(FRAME_COUNT) for key in ("mix", "wiping", "cut", "transition")}
    global_grade = _sample_global_grade(rng)
    shot_length_scale = rng.choice([4, 15, 40, 90], p=[0.08, 0.4, 0.42, 0.1])
    setup, track, start, end = _sample_setup(footage, rng), 0, 0, 0
    while start < FRAME_COUNT:
        shot = _plan_shot(footage, setup, global_grade, start, rng)
        for key, values in shot.items():
            plan.setdefault(key, np.stack([values, values], axis=1))[start:, track] = values[start:]
        start = end + 2 + int(rng.exponential(shot_length_scale) + rng.integers(shot_length_scale))
        length = 0 if rng.random() < 0.7 else int(np.exp(rng.uniform(1, 3.9)))
        same_location = rng.random() < (0.15 if length else 0.4)
        setup = _sample_other_angle(setup, rng) if same_location else _sample_setup(footage, rng)
        track, end = 1 - track, start + length
        _plan_transition(plan, start, length, track, rng)
    return plan


def _plan_transition(plan: Plan, start: int, length: int, track: int, rng: Generator) -> None:
    """Transition to `track` over `length` frames from `start`. A `length` of 0 is a hard cut."""
    progress = ((_TIME - start + 1) / (length + 1)).clip(0, 1)
    distance = np.abs(_TIME - (start - 1 + length / 2))
    plan["cut"][distance <= max(0.5, length / 6)] = 1
    plan["transition"][distance <= length / 2] = 1
    kind = rng.choice(["dissolve", "wipe", "dip"], p=[0.5, 0.2, 0.3]) if length else "cut"
    if kind == "dip":
        depth = (rng.uniform(1, 1.4) * (1 - np.abs(2 * progress - 1))).clip(0, 1)
        plan["gain"] *= 1 - depth
        plan["lift"] = plan["lift"] * (1 - depth) + depth * (rng.random() < 0.3)
        progress = (progress > 0.5).astype(float)
    elif rng.random() < 0.5:
        progress = progress * progress * (3 - 2 * progress)
    plan["wiping"][start:] = kind == "wipe"
    plan["mix"][start:] = (progress if track else 1 - progress)[start:]


def _sample_setup(footage: Footage, rng: Generator) -> _CameraSetup:
    grade = np.eye(3, 4)
    if rng.random() < 0.6:
        grade[:, :3] += rng.normal(0, 0.12, (3, 3))
        grade = grade[rng.permutation(3) if rng.random() < 0.5 else slice(None)]
        grade = grade * rng.uniform(0.6, 1.3)
    if rng.random() < 0.015:
        grade *= 0.03  # a near-black shot
    zoom = float(rng.choice([1, rng.uniform(1, 2.2)]))
    return _CameraSetup(
        _sample_take(footage, rng), grade, zoom, _sample_centre(zoom, rng), rng.random() < 0.5
    )


def _sample_other_angle(setup: _CameraSetup, rng: Generator) -> _CameraSetup:
    while True:
        zoom = rng.uniform(1, 2.8)
        centre, mirrored = _sample_centre(zoom, rng), rng.random() < 0.5
        moved = np.abs(centre - setup.centre).max() * zoom > 0.6
        if moved or abs(np.log(zoom / setup.zoom)) > 0.35:
            return _CameraSetup(setup.take, setup.grade, zoom, centre, mirrored)


def _sample_centre(zoom: float, rng: Generator) -> Floats:
    return rng.uniform(-1, 1, 2) * (1 - 1 / zoom)


def _sample_take(footage: Footage, rng: Generator) -> range:
    takes = footage.takes if footage.takes and rng.random() < 0.65 else footage.stills
    return takes[rng.integers(len(takes))]


def _sample_frame_indices(take: range, time: Array, rng: Generator) -> Array:
    """Return frame indices that traverse `take` forwards and backwards."""
    half_period = max(1, len(take) - 1)
    phase = (rng.uniform(0, 2 * half_period) + time * rng.choice([0.4, 1, 1, 1, 1, 2])) % (
        2 * half_period
    )
    frames: Array = take.start + np.minimum(
        half_period - np.abs(phase - half_period), len(take) - 1
    ).astype(int)
    return frames


def _sample_trajectory(amplitude: float, rng: Generator) -> Floats:
    """Return a smooth random trajectory, [FRAME_COUNT, 2]."""
    speeds = np.exp(rng.uniform(-3.5, -0.3, (3, 1, 2)))
    waves = np.sin(speeds * _TIME[:, None] + rng.uniform(0, 7, (3, 1, 2)))
    trajectory: Floats = amplitude * (waves / (1 + 8 * speeds)).sum(axis=0)
    return trajectory


def _make_affine_transforms(zoom: Array, centre: Array, roll: Array, mirrored: bool) -> Floats:
    cos, sin, flip = np.cos(roll) / zoom, np.sin(roll) / zoom, -1 if mirrored else 1
    rows = [[flip * cos, -sin * 9 / 16, centre[:, 0]], [flip * sin * 16 / 9, cos, centre[:, 1]]]
    return np.array(rows).transpose(2, 0, 1)


def _plan_shot(
    footage: Footage, setup: _CameraSetup, global_grade: Floats, start: int, rng: Generator
) -> Plan:
    repeat_count = rng.choice([1, 2, 3], p=[0.87, 0.1, 0.03])  # repeated frames
    repeated_indices = _TIME // repeat_count * repeat_count
    time = repeated_indices - start
    motion = rng.choice([0, 0.1, 0.4, 1.2], p=[0.4, 0.25, 0.25, 0.1])
    centre = setup.centre + motion * rng.normal(0, 0.02, 2) * time[:, None] / setup.zoom
    centre += _sample_trajectory(0.2 * motion / setup.zoom, rng)[repeated_indices]
    if rng.random() < 0.08:  # a whip pan
        sweep = np.tanh((time - rng.uniform(8, 50)) / rng.uniform(2.5, 7)) + 1
        centre += sweep[:, None] * rng.normal(0, (0.8, 0.2)) / setup.zoom
    zoom = setup.zoom * np.exp((motion * rng.normal(0.004, 0.012) * time).clip(-0.4, 0.8))
    roll = _sample_trajectory(0.1 * motion, rng)[repeated_indices, 0]
    foreground = np.tile([9.0, 9.0, *rng.uniform((0.15, 0.4), (0.55, 1.2))], (FRAME_COUNT, 1))
    if rng.random() < 0.45:
        foreground[:, :2] = (
            rng.uniform((-0.7, 0), 0.7)
            + _sample_trajectory(rng.exponential(0.2), rng)[repeated_indices]
        )
    elif rng.random() < 0.2:  # a foreground occlusion crosses the frame
        foreground[:, 0] = (time - rng.uniform(15, 50)) * rng.choice([-1, 1]) / rng.uniform(3, 12)
        foreground[:, 1:] = 0, rng.uniform(0.4, 1.1), 3
    foreground_transforms = _make_affine_transforms(
        np.full(FRAME_COUNT, 1.5), -foreground[:, :2] / 1.5, roll, False
    )
    return {
        "index": np.stack(
            [
                _sample_frame_indices(take, time, rng)
                for take in (setup.take, _sample_take(footage, rng))
            ],
            1,
        ),
        "camera": np.stack(
            [_make_affine_transforms(zoom, centre, roll, setup.mirrored), foreground_transforms],
            axis=1,
        ),
        "actor": foreground,
        "grade": np.tile(
            global_grade @ np.vstack([setup.grade, [0, 0, 0, 1]]), (FRAME_COUNT, 1, 1)
        ),
    }


def _sample_global_grade(rng: Generator) -> Floats:
    """Sample a colour matrix for the entire edit: dark, low-contrast, tinted or monochrome."""
    saturation = rng.choice([0, 0.4, 1, 1, 1, 1.2])
    matrix = saturation * np.eye(3) + (1 - saturation) / 3
    contrast = float(rng.choice([0.2, 0.4, 0.7, 1, 1, 1, 1, 1, 1.1, 1.3]))
    lift = rng.choice([0, 0, rng.uniform(0, 1)]) * max(0, 1 - contrast)
    return np.column_stack([matrix * contrast * rng.uniform(0.8, 1.2, (3, 1)), np.full(3, lift)])


def _plan_effects(rng: Generator) -> Plan:
    """Sample effects that are independent of cuts: lighting, flashes, blur, noise and overlays."""
    lighting = _sample_trajectory(float(rng.choice([0, 0, 0.1, 0.3])), rng)
    gain, lift = np.exp(lighting[:, 0]), np.zeros(FRAME_COUNT)
    for _ in range(rng.choice([0, 1, 3, 8], p=[0.6, 0.2, 0.15, 0.05])):
        frames_since = _TIME - rng.integers(FRAME_COUNT)
        flash = (frames_since >= 0) * (frames_since < rng.integers(1, 4)) * rng.uniform(0.3, 1)
        if rng.random() < 0.3:
            flash = (
                (frames_since >= 0)
                * np.exp(-np.abs(frames_since) / rng.uniform(1, 4))
                * flash.max()
            )
        if rng.random() < 0.5:
            gain *= 1 + 3 * flash
        else:
            gain, lift = gain * (1 - 0.9 * flash), np.maximum(lift, 0.9 * flash)
    caption_pixels = rng.random((_HEIGHT, _WIDTH)) * rng.choice([-0.8, 0.8, 0.8])
    caption_band = np.abs(_Y - rng.choice([0.75, rng.uniform(-1, 1)])) < rng.uniform(0.04, 0.14)
    caption_mask = np.cumsum(rng.random(FRAME_COUNT) < 0.03) % 2 * (rng.random() < 0.3)
    return {
        "gain": gain,
        "lift": lift,
        "blur": (3 * _sample_trajectory(float(rng.choice([0, 0, 0.5])), rng)[:, 0]).clip(0, 1),
        "noise": np.full(FRAME_COUNT, rng.choice([0, 0.002, 0.006, 0.015])),
        "wipe_shape": _sample_wipe_shape(rng),
        "caption": (caption_pixels * caption_band * (np.abs(_X) < rng.uniform(0.3, 0.9)))[None],
        "captioned": caption_mask,
        "overlay": _sample_overlay(rng),
    }


def _sample_wipe_shape(rng: Generator) -> Floats:
    """Return each pixel's switch time in a wipe, from 0 to 1."""
    gradient = _X * np.cos(angle := rng.integers(8) * np.pi / 4) + _Y * np.sin(angle)
    rows, columns = rng.integers(2, 12, 2)
    tiles = ((_Y + 1) * rows / 2.01).astype(int), ((_X + 1) * columns / 2.01).astype(int)
    shapes = [
        gradient,
        np.abs(gradient),
        np.hypot(_X, _Y),
        np.arctan2(_X, _Y),
        gradient * rows / 2 % 1,
        rng.random((rows, columns))[tiles],
    ]
    shape: Floats = shapes[rng.integers(len(shapes))]
    return (shape - float(shape.min())) / float(np.ptp(shape))


def _sample_overlay(rng: Generator) -> Floats:
    """Return a static RGBA overlay: letterbox bars, logos or banners."""
    overlay = np.zeros((4, _HEIGHT, _WIDTH))
    for axis, probability in ((_Y, 0.3), (_X, 0.15)):
        if rng.random() < probability:
            overlay[3, np.abs(axis) > rng.uniform(0.45, 0.95)] = 1
    for _ in range(rng.choice([0, 1, 3], p=[0.7, 0.2, 0.1])):
        x, y = rng.uniform(-1, 1), rng.choice([-1, 1]) * rng.uniform(0.6, 1)
        box = (np.abs(_X - x) < rng.uniform(0.1, 1.5)) & (np.abs(_Y - y) < rng.uniform(0.1, 0.3))
        overlay[:, box] = np.append(rng.random(3), rng.uniform(0.7, 1))[:, None]
    return overlay
