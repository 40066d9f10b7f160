"""What a posterior says of each two communities, and its graph."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnphawkes.interactions.links import BASE
from bnphawkes.posterior.parameters import draw_rates
from bnphawkes.posterior.rates import spread_over
from bnphawkes.posterior.summary import INTERVAL

if TYPE_CHECKING:
    import networkx as nx

    from bnphawkes.interactions.communities import Communities

_MOST_DRAWS, _SAMPLES = 20, 200
_JEFFREYS = 0.5


def block_table(post: "Communities", labels: np.ndarray) -> pd.DataFrame:
    """Rates are pooled over the pairs of each block, given each draw's causes."""
    network, links, n_decays = post.network, post.network.links, len(post.network.decays)
    ends, width = labels[links.arcs].astype(np.int64), int(labels.max()) + 1
    keys, block = np.unique((ends if links.sides == 2 else np.sort(ends)) @ [width, 1], return_inverse=True)
    (sender, receiver), sizes = np.divmod(keys, width), np.bincount(labels)
    pairs = sizes[sender] * np.where(
        sender == receiver, (sizes[sender] - 1) * links.sides / 2, sizes[receiver]
    )

    rng, samples, draws = np.random.default_rng(0), [], spread_over(post.draws, _MOST_DRAWS)
    for draw in draws:
        count, exposure = network.tally(block, len(keys), draw.cause)
        values = dict(zip(post.laws, draw.hyperparameters, strict=True))
        means = np.array([values[name] for name in values if name.startswith("weight_mean_")])
        for _ in range(_SAMPLES // len(draws)):
            weights = draw_rates(values["weight_shape"], means, count[:, 1:], exposure[:, 1:], rng)
            base = rng.standard_gamma(count[:, BASE] + _JEFFREYS) / (pairs * network.contacts.end)
            samples.append([base, *weights.reshape(len(keys), -1, n_decays).sum(axis=2).T])

    columns = {
        "events": np.bincount(block[links.arc], minlength=len(keys)),
        "links": np.bincount(block[np.unique(links.arc)], minlength=len(keys)),
    }
    quantiles = np.quantile(samples, (0.5, *INTERVAL), axis=0).transpose(1, 0, 2)
    for name, (median, low, high) in zip(("base_rate", "repetition", "reciprocity"), quantiles, strict=False):
        # The model weighs replies in the block that they fall in; a reader asks what an event brings about.
        rows = np.searchsorted(keys, receiver * width + sender) if name == "reciprocity" else slice(None)
        columns |= {name: median[rows], f"{name}_low": low[rows], f"{name}_high": high[rows]}
    table = pd.DataFrame(columns, pd.MultiIndex.from_arrays([sender, receiver], names=["sender", "receiver"]))
    return table[table["events"] > 0]


def to_graph(post: "Communities", level: int | None) -> "nx.Graph":
    import networkx as nx

    communities, links, names = post.communities_at(level), post.network.links, post.nodes.to_numpy()
    graph = nx.DiGraph() if post.contacts.directed else nx.Graph()
    traits = communities.to_frame().assign(share=post.main_shares(level))
    graph.add_nodes_from(traits.to_dict("index").items())
    arcs, counts = np.unique(links.arc, return_counts=True)
    graph.add_weighted_edges_from(zip(*names[links.arcs[arcs].T], counts.tolist(), strict=True))
    return graph
