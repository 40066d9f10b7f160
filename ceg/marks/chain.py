"""An event's marks in turn: each is scored, or drawn, given the embeddings of those before it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ceg.marks.base import Context, Mark
from ceg.marks.past import Past


def build_marks(marks: Sequence[Mark], features: int, latent: int) -> nn.ModuleList:
    """Build each for the `features` and the marks before it."""
    for mark in marks:
        mark.build(features, latent)
        features += mark.width
    return nn.ModuleList(marks)


def score_marks(
    marks: Sequence[Mark],
    context: Context,
    pasts: Sequence[Past | None],
    values: list[Tensor],
    present: list[Tensor],
    embedded: list[Tensor],
) -> Tensor:
    """[N]: the log density of the marks that are present."""
    total = torch.zeros_like(context.gap)
    for index, mark in enumerate(marks):
        law = mark.decode(context.following(embedded[:index], pasts[index]))
        total = total + law.mask(present[index]).log_prob(values[index])
    return total


def draw_marks(
    marks: Sequence[Mark], context: Context, pasts: Sequence[Past | None]
) -> tuple[list[Tensor], list[Tensor]]:
    """A value of each mark, and its embedding."""
    values: list[Tensor] = []
    embedded: list[Tensor] = []
    for mark, past in zip(marks, pasts, strict=True):
        values.append(mark.draw(context.following(embedded, past)))
        embedded.append(mark.embed(values[-1], past))
    return values, embedded
