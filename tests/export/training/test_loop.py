import numpy as np
import pytest
import torch

from funnyscenes_export.training.loop import TrainingRun, fit


def train_linear_model(run, fail_at=None):
    torch.manual_seed(0)
    model, call_counter = torch.nn.Linear(3, 1), iter(range(run.steps))

    def compute_loss(inputs):
        if next(call_counter) == fail_at:
            raise KeyboardInterrupt
        return (model(inputs).float()[:, 0] - inputs.sum(dim=1)).square().mean()

    fit(model, lambda rng: rng.standard_normal((16, 3), np.float32), compute_loss, run, 0.2, 0)
    return model.weight.detach()


def test_resumed_run_matches_uninterrupted_run(tmp_path):
    expected = train_linear_model(TrainingRun(tmp_path / "uninterrupted.safetensors", 100))
    assert expected[0].tolist() == pytest.approx([1, 1, 1], abs=0.05)
    run = TrainingRun(tmp_path / "resumed.safetensors", 100)
    with pytest.raises(KeyboardInterrupt):
        train_linear_model(run, fail_at=55)
    assert not run.output.exists()
    assert torch.equal(train_linear_model(run, fail_at=55), expected)
