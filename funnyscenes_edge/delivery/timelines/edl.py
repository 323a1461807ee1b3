"""CMX 3600. OpenTimelineIO's writer omits the frame code mode, and takes all 29.97 to drop."""

from funnyscenes_edge.delivery.timelines.sequence import EditSequence, Event, to_single_line


def to_edl(sequence: EditSequence) -> bytes:
    record = sequence.timecode
    mode = "DROP FRAME" if record.is_drop_frame else "NON-DROP FRAME"
    rows = [f"TITLE: {sequence.name}", f"FCM: {mode}", ""]
    for number, event in enumerate(sequence.events, 1):
        file, channel_count = event.video.file, sum(len(clip.channels) for clip in event.audio)
        tracks = {0: "V", 1: "B"}.get(channel_count, "AA/V")
        times = [
            timecode.format_label(start + offset)
            for timecode, start in (
                (file.timecode, event.video.source_in),
                (record, event.record_in),
            )
            for offset in (0, event.frame_count)
        ]
        rows += [
            f"{number:03}  {file.reel:<8} {tracks:<5} C        {' '.join(times)}",
            f"* FROM CLIP NAME: {file.name}",
            f"* SOURCE FILE: {to_single_line(str(file.path))}",
            *_describe_audio(event),
        ]
        for marker in event.markers:
            # The FCM line tells how frames are counted, and readers of locators expect only colons.
            label = record.format_label(event.record_in + marker.offset).replace(";", ":")
            rows.append(f"* LOC: {label} {marker.color:<7} {marker.text}")
        rows.append("")
    return "\r\n".join(rows).encode()


def _describe_audio(event: Event) -> list[str]:
    """An event can only take its reel's first channels, so any others are named in comments."""
    return [
        f"* AUDIO CHANNELS: {' '.join(map(str, clip.channels))} OF {clip.file.name}"
        for clip in event.audio
        if clip.file != event.video.file or clip.channels not in {(1,), (1, 2)}
    ]
