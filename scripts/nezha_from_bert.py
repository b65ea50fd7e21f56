"""Make a NEZHA out of a BERT, for a comparison where the released NEZHA cannot be had.

    python scripts/nezha_from_bert.py $FINKW_DATA/csl/dev.tsv ckpt/nezha-from-bert

The result was never pre-trained as a NEZHA, and must be labelled as what it is. Simply dropping
BERT's position table leaves a model that does not know word order, and whose attention is disturbed
by NEZHA's two terms. So each layer is fitted in turn to BERT's, on a few thousand tokens of text:

- A head's queries and keys are turned onto their strongest 48 of 64 dimensions. The other 16 meet
  the fastest sinusoids. There the key is 0 and the query a constant, which is a bias by distance,
  and that is fitted to BERT's attention.
- Keys and values are scaled up, and queries down, so that the sinusoids disturb the content less.
- The output projection is fitted again, by ridge regression.

Needs the ``baseline`` extra.
"""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import torch
import transformers
import typer
from torch import Tensor

from ms_finkw.checkpoints.checkpoint import model_files
from ms_finkw.checkpoints.encoder_family import cell_weights
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.checkpoints.locate import locate
from ms_finkw.common import defaults
from ms_finkw.common.outputs import write_files
from ms_finkw.models.relative import sinusoids
from ms_finkw.tasks.scorer.documents import usable_documents

LENGTH = 64
GAIN = 2.0
RIDGE = 0.05


def main(texts: Path, out: Path, model: str = defaults.MODEL, documents: int = 128) -> None:
    checkpoint = load_checkpoint(model)
    config, tokenizer = checkpoint.config, checkpoint.tokenizer
    rows = (tokenizer(document.text).ids[: LENGTH - 2] for document in usable_documents(texts))
    full = (tokenizer.framed(row) for row in rows if len(row) == LENGTH - 2)
    ids = torch.tensor(list(itertools.islice(full, documents)))
    folder = locate(model).config.parent
    bert = transformers.BertModel.from_pretrained(folder).eval().requires_grad_(False)

    reach, size = config.max_relative_position, config.head_size
    distances = np.clip(np.arange(LENGTH) - np.arange(LENGTH)[:, None], -reach, reach) + reach
    table = torch.tensor(sinusoids(2 * reach + 1, size)[distances])  # [L, L, d]

    theirs = bert.embeddings(ids)
    fold_positions(bert.embeddings, tokenizer.cls)
    ours = bert.embeddings(ids)
    for number, layer in enumerate(bert.encoder.layer, 1):
        theirs, ours = fit_layer(layer, theirs, ours, table)
        likeness = torch.cosine_similarity(theirs, ours, -1).mean()
        print(f"layer {number}: mean cosine with BERT's states {likeness:.3f}", flush=True)

    nezha = dataclasses.replace(config, positions="sinusoidal")
    tensors = {name: x.numpy() for name, x in bert.state_dict().items() if "position" not in name}
    provenance = {"from": model, "note": "fitted to BERT's weights; never pre-trained as a NEZHA"}
    files = model_files(nezha, checkpoint.tokenizer, cell_weights(nezha, tensors), provenance)
    write_files(out, files)


def fold_positions(embeddings: torch.nn.Module, cls: int) -> None:
    """Every token gets the mean position, but [CLS] keeps its own, which is always the first."""
    positions = embeddings.position_embeddings.weight
    mean = positions[1:LENGTH].mean(0)
    embeddings.token_type_embeddings.weight += mean
    embeddings.word_embeddings.weight[cls] += positions[0] - mean
    positions.zero_()


def fit_layer(
    layer: torch.nn.Module, theirs: Tensor, ours: Tensor, table: Tensor
) -> tuple[Tensor, Tensor]:
    """Turns BERT's ``layer`` into NEZHA's, and gives both models' states after it."""
    attention, output, size = layer.attention.self, layer.attention.output, table.shape[-1]

    def heads(dense: torch.nn.Linear, x: Tensor) -> Tensor:
        return dense(x).unflatten(-1, (-1, size)).transpose(1, 2)  # [B, H, L, d]

    def rest_of_layer(mixed: Tensor, x: Tensor) -> Tensor:
        return layer.feed_forward_chunk(output(mixed, x))

    scores = heads(attention.query, theirs) @ heads(attention.key, theirs).mT / size**0.5
    wanted = scores.softmax(-1)
    mixed = (wanted @ heads(attention.value, theirs)).transpose(1, 2).flatten(2)
    target, theirs = output.dense(mixed) + theirs - ours, rest_of_layer(mixed, theirs)

    turns = strongest_directions(heads(attention.query, ours), heads(attention.key, ours))
    for dense, turn in zip((attention.query, attention.key), turns, strict=True):
        dense.weight.copy_(torch.block_diag(*turn) @ dense.weight)
        dense.bias.copy_(torch.block_diag(*turn) @ dense.bias)
    q = heads(attention.query, ours)
    scores = q @ heads(attention.key, ours).mT + torch.einsum("bhid,ijd->bhij", q, table)
    bias, weights = distance_bias(scores / size**0.5, wanted, table[..., : size // 4] / size**0.5)
    attention.query.bias.view(-1, size)[:, : size // 4] = bias

    attention.value.weight *= GAIN
    attention.value.bias *= GAIN
    mixed = weights @ heads(attention.value, ours) + torch.einsum("bhij,ijd->bhid", weights, table)
    mixed = mixed.transpose(1, 2).flatten(2)
    output.dense.weight /= GAIN
    refit(output.dense, mixed.flatten(0, 1), target.flatten(0, 1))
    return theirs, rest_of_layer(mixed, ours)


def strongest_directions(q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
    """Maps [H, d, d] of each head's q and k that keep most of q . k, and leave a quarter empty."""
    k = k - k.mean(2, keepdim=True)  # softmax does not see what all keys share
    q_root, k_root = (
        torch.linalg.cholesky(torch.einsum("bhid,bhie->hde", x, x).double() / x[:, 0, :, 0].numel())
        for x in (q, k)
    )
    u, strength, v = torch.linalg.svd(q_root.mT @ k_root)
    scale = strength.sqrt()[..., None]
    scale[:, -(q.shape[-1] // 4) :] = 0
    for_q, for_k = scale * u.mT @ q_root.inverse() / GAIN, scale * v @ k_root.inverse() * GAIN
    return for_q.flip(1).float(), for_k.flip(1).float()  # the strongest meet the slowest sinusoids


def distance_bias(scores: Tensor, wanted: Tensor, waves: Tensor) -> tuple[Tensor, Tensor]:
    """Each head's mix of ``waves`` under which BERT's attention is likeliest, and the attention."""
    mix = torch.zeros(scores.shape[1], waves.shape[-1], requires_grad=True)
    optimizer = torch.optim.LBFGS([mix], max_iter=60, line_search_fn="strong_wolfe")

    def attention(rows: int | None = None) -> Tensor:
        return (scores[:rows] + torch.einsum("hd,ijd->hij", 10 * mix, waves)).log_softmax(-1)

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = (
            -(wanted[:24] * attention(24)).sum(-1).mean((0, 2)).sum() + 1e-3 * mix.square().sum()
        )
        value.backward()
        return value

    optimizer.step(loss)
    return 10 * mix.detach(), attention().detach().exp()


def refit(dense: torch.nn.Linear, x: Tensor, y: Tensor) -> None:
    """Ridge regression, drawn towards the weights that it has."""
    centred, errors = x - x.mean(0), y - dense(x)
    gram = centred.T @ centred
    gram += RIDGE * gram.diagonal().mean() * torch.eye(len(gram))
    dense.weight += torch.linalg.solve(gram, centred.T @ errors).T
    dense.bias += (y - dense(x)).mean(0)


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
