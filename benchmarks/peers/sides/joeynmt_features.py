"""Rows of features for JoeyNMT 2.3, which reads only text: a projection and a way to batch them."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence


class Projection(nn.Linear):
    def forward(self, rows):
        return super().forward(rows) * self.out_features**0.5


def read_features(dataset, folder):
    """Take each source line as the name of a .npy in `folder`."""
    dataset.collate_fn = partial(_collate, dataset.collate_fn, Path(folder))


def _collate(collate_text, folder, items, *, device, **indices):
    """On the CPU, so that workers can do it. A text as long as the clip gives the batch's masks."""
    clips = [torch.from_numpy(np.load(folder / name)) for _, (name,), _ in items]
    texts = [
        (index, ["<unk>"] * (len(rows) - 1), target)
        for (index, _, target), rows in zip(items, clips, strict=True)
    ]
    batch = collate_text(texts, **indices)
    batch.src = pad_sequence(clips, batch_first=True)
    return batch
