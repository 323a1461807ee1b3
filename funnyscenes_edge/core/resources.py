"""The resource plan: how a machine's cores and memory are divided among a scan's work."""

import os
from dataclasses import dataclass, field, replace

_CORES_PER_WORKER, _MAX_DEFAULT_WORKERS = 6, 4
_CORES_PER_STREAM, _CORES_PER_VIDEO_RANGE = 2, 4
_MAX_DECODER_THREADS = 16  # as FFmpeg advises
_BATCH_SCALES = {"cuda": 8, "gpu": 4}
_HD_PIXEL_COUNT = 1920 * 1080


def count_usable_cores() -> int:
    return os.process_cpu_count() or 1


@dataclass(frozen=True)
class ResourcePlan:
    worker_count: int = 1
    core_count: int = field(default_factory=count_usable_cores)
    """Of each worker."""
    batch_scale: int = 1
    """The smallest batch fills a CPU; a GPU needs many times more."""

    @property
    def stream_count(self) -> int:
        """Concurrent runs of one graph. Several on a few cores each beat one on all.
        On a GPU each holds a batch in device memory, and two keep it busy."""
        if self.batch_scale > 1:
            return min(self.core_count, 2)
        return min(self.core_count, max(2, self.core_count // _CORES_PER_STREAM))

    @property
    def video_range_count(self) -> int:
        """Ranges that are decoded concurrently. Scaling a range's frames is single-threaded."""
        return max(1, self.core_count // _CORES_PER_VIDEO_RANGE)

    @property
    def video_model_thread_count(self) -> int:
        """The video models run during decoding, and leave the decoder half of the cores."""
        return -(-self.core_count // 2)

    @property
    def decoder_thread_count(self) -> int:
        """Frames wait for their references, so it takes spare threads to fill the cores."""
        return min(self.core_count + 4, _MAX_DECODER_THREADS)

    def merge_workers(self) -> ResourcePlan:
        """Return the plan of one worker with the cores of all."""
        core_count = min(count_usable_cores(), self.worker_count * self.core_count)
        return replace(self, worker_count=1, core_count=core_count)

    def is_heavy(self, pixel_count: int, duration: float) -> bool:
        """Whether decoding takes too much memory to run beside the audio models."""
        return pixel_count * duration > 30 * _HD_PIXEL_COUNT

    def should_evict(self, pixel_count: int, duration: float) -> bool:
        """Whether models that a title is done with are unloaded before its video is decoded."""
        return pixel_count * duration > 120 * _HD_PIXEL_COUNT


def plan_resources(device_name: str, worker_count: int | None = None) -> ResourcePlan:
    """Without `worker_count`, plan one worker for every six cores, up to four. A GPU gets one,
    since each worker holds its own copy of the models in device memory."""
    cores = count_usable_cores()
    max_workers = 1 if device_name in _BATCH_SCALES else _MAX_DEFAULT_WORKERS
    workers = worker_count or min(max(1, cores // _CORES_PER_WORKER), max_workers)
    return ResourcePlan(workers, max(1, cores // workers), _BATCH_SCALES.get(device_name, 1))
