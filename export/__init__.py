"""The toolchain: trains the project's models and exports them to a model pack."""

import funnyscenes_edge.inference  # noqa: F401  (disables engine and NNCF telemetry)
