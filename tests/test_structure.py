"""Levels, the tree and users' shares, on a planted tree."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import bnphawkes as bh
from bnphawkes.posterior.naming import Naming
from bnphawkes.results.activity import Posterior

WORDS = {
    "sport": "match team league coach",
    "tennis": "racket serve deuce volley",
    "rowing": "oar boat cox regatta",
    "food": "kitchen recipe dinner cook",
    "bread": "yeast crust dough loaf",
    "soup": "broth ladle stock leek",
}
PATHS = [("sport", "tennis"), ("sport", "rowing"), ("food", "bread"), ("food", "soup")]


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(rng.choice(PATHS, 400, p=[0.4, 0.3, 0.2, 0.1]), columns=["top", "leaf"])
    text = [
        " ".join(word for node in path for word in rng.choice(WORDS[node].split(), 3, replace=False))
        for path in truth.to_numpy()
    ]
    user = rng.choice(["a", "b", ""], 400, p=[0.2, 0.7, 0.1])
    return bh.Events.from_arrays(rng.uniform(0, 100, 400), user=user, text=text, extra=truth)


def test_the_nested_crp_finds_both_levels(events):
    found = bh.fit(bh.HawkesMixture(bh.priors.NestedCRP(2)), events, draws=20)
    assert adjusted_rand_score(events.extra["top"], found.labels_at(1)) > 0.9
    assert adjusted_rand_score(events.extra["leaf"], found.labels) > 0.9


@pytest.fixture(scope="module")
def post(events):
    truth = events.extra
    fitted = bh.fit(bh.HawkesMixture(bh.priors.NestedCRP(2)), events, chains=1, draws=1, moves=False)

    # The one draw is replaced by the truth, so that the summaries alone are under test.
    items, nodes = fitted.stream.items, {name: 20 - 3 * index for index, name in enumerate(WORDS)}
    general = np.isin(items.fields[0].vocabulary, f"{WORDS['sport']} {WORDS['food']}".split())
    path = truth.map(nodes.get).to_numpy()[fitted.stream.order]
    planted = replace(fitted.draws[0], path=path, level=np.where(general[items.token], 0, 1))
    return Posterior(events, fitted.stream, fitted.options, [replace(fitted.runs[0], draws=[planted])])


def test_each_level_is_the_planted_one_in_input_order(post):
    for level, name in enumerate(["top", "leaf"], start=1):
        assert (pd.factorize(post.labels_at(level))[0] == pd.factorize(post.events.extra[name])[0]).all()
    assert (post.labels_at(2) == post.labels).all()


@pytest.mark.parametrize("level", [0, 3, "top"])
def test_a_level_outside_the_tree_is_refused(post, level):
    with pytest.raises(bh.InputError, match="level must be from 1"):
        post.labels_at(level)


def test_a_node_has_its_own_words_and_its_childrens_events(post):
    tree = post.tree()
    assert nx.is_arborescence(tree)
    for level, name in enumerate(["top", "leaf"], start=1):
        for label, planted in post.events.extra[name].groupby(post.labels_at(level)):
            node = tree.nodes[level, label]
            assert node["size"] == len(planted)
            assert set(node["top_words"].split(", ")) == set(WORDS[planted.iloc[0]].split())
    for node, size in tree.nodes(data="size"):
        assert not tree[node] or size == sum(tree.nodes[child]["size"] for child in tree[node])


def test_user_shares_are_the_labels_counted_by_user(post):
    table = post.user_shares()
    expected = pd.crosstab(post.events.user, post.labels, normalize="index")
    assert np.allclose(table["share"].unstack(fill_value=0).reindex_like(expected), expected)
    assert list(table.index.unique("user")) == ["b", "a", ""]


def test_pattern_ids_may_have_gaps_and_any_order(post):
    renamed = Posterior(post.events, post.stream, post.options, post.runs)
    renamed.naming = Naming.first(90 - 7 * post.labels)
    assert (renamed.labels_at(1) == post.labels_at(1)).all()
    assert set(renamed.tree().predecessors((2, 90))) == set(post.tree().predecessors((2, 0)))
    assert set(renamed.user_shares().index.unique("pattern")) == set(renamed.labels)
