"""A small transformer learns to draw DNA 8-mers in proportion to how well they bind SIX6.

    python flow_transformer.py SIX6_REF_R1_8mers.txt

That is the TFBind8 table of Barrera et al. (2016), from UniPROBE. A GPU is used if there is one.
"""

import sys

import torch

from pullarm import flow

LENGTH, TOKENS = 8, 5  # the input is a one-hot for each place: empty, A, C, G or T


class Transformer(torch.nn.Module):
    def __init__(self, width=32, layers=2):
        super().__init__()
        self.embed = torch.nn.Linear(LENGTH * TOKENS, width, bias=False)
        layer = torch.nn.TransformerEncoderLayer(
            width, 4, 2 * width, dropout=0, batch_first=True, norm_first=True
        )
        self.encoder = torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.head = torch.nn.Linear(LENGTH * width, TOKENS)  # four letters and EOS
        torch.nn.init.normal_(self.embed.weight, std=0.5)

    def forward(self, inputs):
        table = self.embed.weight.T.view(LENGTH, TOKENS, -1)
        tokens = torch.einsum("npt,ptw->npw", inputs.view(-1, LENGTH, TOKENS), table)
        return self.head(self.encoder(tokens).flatten(1))


def train(path, trajectories=30_000):
    torch.manual_seed(0)
    return flow.train("tfbind8", path=path, policy=Transformer(), trajectories=trajectories)


if __name__ == "__main__":
    print(train(sys.argv[1]))
