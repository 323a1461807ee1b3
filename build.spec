# Freezes the runtime and a model pack:  pyinstaller --noconfirm build.spec [-- OPTIONS]
import argparse
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.utils import process_collected_binary
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

from funnyscenes_edge.core.notices import collect_bundled_notices
from funnyscenes_export.freezing import append_archive, copy_pack, prepare_pack

NAME = "funnyscenes-edge"
ROOT = Path(CONF["specpath"])

parser = argparse.ArgumentParser(prog="pyinstaller build.spec --")
parser.add_argument("--models", type=Path, help="the pack to bundle (default: build one)")
parser.add_argument("--one-folder", action="store_true", help="build a directory, not one file")
parser.add_argument("--cuda", action="store_true", help="add fp16 graphs; needs the [gpu] extra")
options = parser.parse_args()
pack = prepare_pack(options.models, options.cuda)

# OpenVINO loads its device plugins and ONNX frontend dynamically, so list them explicitly.
UNUSED_LIBRARIES = [
    "tensorflow",
    "pytorch",
    "paddle",
    "jax",
    "gguf",
    "hetero",
    "auto_",
    "openvino_c.",
]
UNUSED_LIBRARIES += ["tensorrt"] + ([] if options.cuda else ["providers_cuda"])
libraries = collect_dynamic_libs("openvino", search_patterns=["*.dll", "*.dylib", "*.so", "*.so.*"])
libraries += collect_dynamic_libs("onnxruntime", search_patterns=["*providers*"])

data = [(str(ROOT / "funnyscenes_edge/delivery/assets"), "funnyscenes_edge/delivery/assets")]
data += collect_data_files("font_roboto", includes=["**/Roboto-Medium.ttf", "**/Roboto-Black.ttf"])
for package in ("chardet", "iso639"):
    data += collect_data_files(package)

analysis = Analysis(
    [str(ROOT / "funnyscenes_edge" / "__main__.py")],
    pathex=[str(ROOT)],
    binaries=libraries,
    datas=data,
    hiddenimports=collect_submodules("chardet") + collect_submodules("av"),
    excludes=[
        *("openvino_telemetry", "torch", "transformers", "nncf", "onnx", "funnyscenes_export"),
        *("huggingface_hub", "bokeh", "pandas", "PIL", "matplotlib", "sympy", "jax"),
        *("tkinter", "pytest", "hypothesis", "setuptools", "mypy", "IPython", "pydantic"),
        *("playwright", "pyarrow", "dask.array", "dask.dataframe", "sparse"),
        *("numba", "llvmlite"),  # optional for Dask, and 60 MB
        "_wmi",  # optional for `platform`, and it aborts under Wine 8
    ],
)


def is_used(entry):
    name = Path(entry[0]).name
    return not (
        ("openvino" in name or "onnxruntime" in name)
        and any(pattern in name for pattern in UNUSED_LIBRARIES)
    )


def is_deferrable(entry):
    """Whether the entry is a large package library that Python does not need at start-up."""
    name, source, typecode = entry
    in_package = len(Path(name).parts) > 1 and not name.lower().startswith("python")
    return typecode in ("BINARY", "EXTENSION") and in_package and Path(source).stat().st_size > 2e5


contents = list(filter(is_used, analysis.binaries + analysis.datas))
notices = collect_bundled_notices(source for _, source, _ in [*analysis.pure, *contents])
code = PYZ(analysis.pure), analysis.scripts

if options.one_folder:
    program = EXE(*code, name=NAME, exclude_binaries=True, upx=False)
    collection = COLLECT(program, contents, name=f"{NAME}-folder", upx=False)
    copy_pack(pack, Path(collection.name), notices)
else:
    deferred = list(filter(is_deferrable, contents))
    program = EXE(
        *code, [entry for entry in contents if entry not in deferred], name=NAME, upx=False
    )
    # On macOS, a library is thinned, has its paths rewritten and is signed only with `target_arch`.
    processed = {
        name: process_collected_binary(
            source,
            name,
            target_arch=program.target_arch,
            codesign_identity=program.codesign_identity,
            entitlements_file=program.entitlements_file,
            strict_arch_validation=typecode == "EXTENSION",
        )
        for name, source, typecode in deferred
    }
    append_archive(Path(program.name), pack, notices, processed)
