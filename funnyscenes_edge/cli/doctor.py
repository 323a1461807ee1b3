"""`doctor`: list the codecs, and verify the pack and the devices."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from funnyscenes_edge import __version__
from funnyscenes_edge.core.command_line import model_options, printable
from funnyscenes_edge.core.errors import DeviceError, PackError, VerificationError

if TYPE_CHECKING:
    from funnyscenes_edge.inference.pack import Pack


@click.command()
@model_options
def doctor(models: Path | None, device: str, engine: str) -> None:
    """List the codecs, check the pack's hashes, and verify each device against its references."""
    from funnyscenes_edge.inference.devices import choose_device
    from funnyscenes_edge.inference.pack import Pack
    from funnyscenes_edge.media.codecs import describe_codec_support

    click.echo(f"funnyscenes-edge {__version__}\n\nCodecs")
    for line in describe_codec_support():
        click.echo(f"  {line}")
    if not _check_pack(pack := Pack.open(models)):
        sys.exit(1)
    all_passed = _check_devices(pack)
    click.echo(f"  chosen: {choose_device(pack, device, engine)}")
    sys.exit(int(not all_passed))


def _check_pack(pack: Pack) -> bool:
    """Print each graph's status, and return whether all files match their hashes."""
    click.echo(f"\nPack {printable(pack.directory)}")
    is_intact = True
    for name, entry in pack.graphs.items():
        try:
            for file in entry.files.values():
                pack.read(file)
            status = "ok"
        except PackError as error:
            status, is_intact = f"FAILED: {error}", False
        precisions = "/".join(
            sorted({file.precision or "" for file in entry.files.values()} - {""})
        )
        click.echo(printable(f"  {name:<18} {precisions}  {entry.source}  {status}"))
    return is_intact


def _check_devices(pack: Pack) -> bool:
    """Verify each installed device, ignoring cached results, and return whether all passed."""
    from funnyscenes_edge.inference.devices import ENGINES_BY_DEVICE, find_device
    from funnyscenes_edge.inference.engines import list_openvino_devices
    from funnyscenes_edge.inference.verification import verify_device

    click.echo("\nDevices")
    for name, description in list_openvino_devices().items():
        click.echo(f"  {name}: {description}")
    all_passed = True
    for name, engines in ENGINES_BY_DEVICE.items():
        for engine in engines:
            try:
                verify_device(device := find_device(pack, name, engine), pack, use_cache=False)
                status = f"{device} is available, and matches the reference outputs"
            except VerificationError as error:
                status, all_passed = f"FAILED: {error}", False
            except DeviceError as error:
                status = str(error)
            click.echo(printable(f"  {status}"))
    return all_passed
