"""The mel front end as PyTorch layers, so that it is exported as part of each graph."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.audio_utils import mel_filter_bank


class MelPower(nn.Module):
    """Maps [B, samples] to [B, mels, frames]. Matches librosa: centred Hann windows, Slaney
    bands."""

    basis: Tensor
    bands: Tensor

    def __init__(
        self,
        sample_rate: int,
        fft_size: int,
        hop_length: int,
        mel_count: int,
        min_frequency: float = 0,
        max_frequency: float | None = None,
    ) -> None:
        super().__init__()
        self.fft_size, self.hop_length = fft_size, hop_length
        dft_basis = torch.fft.rfft(
            torch.diag(torch.hann_window(fft_size, dtype=torch.float64)), dim=0
        )
        bands = mel_filter_bank(
            fft_size // 2 + 1,
            mel_count,
            min_frequency,
            max_frequency or sample_rate / 2,
            sample_rate,
            norm="slaney",
            mel_scale="slaney",
        )
        basis = torch.cat([dft_basis.real, dft_basis.imag])[:, None].float()
        self.register_buffer("basis", basis, persistent=False)
        self.register_buffer("bands", torch.from_numpy(bands.T.copy()).float(), persistent=False)

    def forward(self, samples: Tensor) -> Tensor:
        with torch.autocast(samples.device.type, enabled=False):
            padded = functional.pad(samples[:, None], (self.fft_size // 2,) * 2, mode="reflect")
            real, imaginary = functional.conv1d(padded, self.basis, stride=self.hop_length).chunk(
                2, dim=1
            )
            return self.bands @ (real * real + imaginary * imaginary)
