"""The A-DBiLSTM: two bidirectional LSTMs with additive attention between them."""

import torch
from torch import Tensor, nn

HIDDEN_SIZE = 16


class ADBiLSTM(nn.Module):
    """Maps scaled features [window, second, feature] to one logit per window.

    The attribute names are the keys of `weights.npz`.
    """

    def __init__(self, feature_count: int, hidden_size: int = HIDDEN_SIZE) -> None:
        super().__init__()
        self.encoder = nn.LSTM(feature_count, hidden_size, batch_first=True, bidirectional=True)
        self.query = nn.Linear(2 * hidden_size, hidden_size)
        self.key = nn.Linear(2 * hidden_size, hidden_size, bias=False)
        self.v = nn.Linear(hidden_size, 1, bias=False)
        self.decoder = nn.LSTM(2 * hidden_size, hidden_size, batch_first=True, bidirectional=True)
        self.out = nn.Linear(2 * hidden_size, 1)

    def apply_attention(self, hidden: Tensor) -> Tensor:
        """Weight each state h by v . tanh(W [s; h]), where s is the last. The weights average 1."""
        energy: Tensor = self.v(torch.tanh(self.key(hidden) + self.query(hidden[:, -1:])))
        return hidden * energy.softmax(dim=1) * hidden.shape[1]

    def forward(self, windows: Tensor) -> Tensor:
        _, (final_state, _) = self.decoder(self.apply_attention(self.encoder(windows)[0]))
        logits: Tensor = self.out(torch.cat([final_state[0], final_state[1]], dim=1))
        return logits[:, 0]
