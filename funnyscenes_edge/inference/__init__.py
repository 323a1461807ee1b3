"""The model pack and devices. The only package that imports onnxruntime and openvino."""

import os

# Both engines send telemetry on import unless these variables are already set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
