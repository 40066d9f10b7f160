"""Tiny streams, each as the package takes it and as the oracle does. Rows are in the stream's order."""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import oracle
from oracle import Event, World
from user_priors import Recency, Sticky

from bnphawkes import marks, priors
from bnphawkes.core import Events
from bnphawkes.core.kernels import Exponential
from bnphawkes.interactions.by_event.stream import as_stream
from bnphawkes.interactions.model import InteractionHawkes
from bnphawkes.interactions.network import prepare_network
from bnphawkes.models.history import History
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.stream import prepare

ROWS = (
    Event(0.4, "ann", "oak oak", "x", (0.1, 12.0)),
    Event(0.7, "bob", "elm", "y", (1.3, 9.0)),
    Event(1.1, "ann", "oak elm", None, (0.5, 13.5)),
    Event(2.9, "bob", "", "y", None),
    Event(3.3, "ann", "ash elm", "z", (1.1, 10.0)),
    Event(3.8, "ann", "oak", "x", (0.2, 11.0)),
)
FEW = (ROWS[0], ROWS[1], ROWS[2], ROWS[5])
SEQUENCES = (
    Event(10.5, "ann", "oak oak"),
    Event(11.6, "bob", "elm"),
    Event(11.8, "ann", "oak elm"),
    Event(0.1, "ann", "oak", sequence=2),
    Event(0.3, "bob", "elm ash", sequence=2),
    Event(0.9, "ann", "elm", sequence=2),
)
WORDS, CATEGORIES, GAUSSIAN = (("oak", "elm", "ash"), 0.6), (("x", "y", "z"), 0.8), (0.35, 1.7)
PLAIN = World(ROWS, ((0.0, 4.5),), (2.5, 0.6), (0.9, 1.3), (1.4, 4.5), oracle.pitman_yor(1.2), words=WORDS)


@dataclass(frozen=True, eq=False)
class Case:
    model: HawkesMixture
    events: Events
    nodes: tuple  # what `oracle.solve` takes
    learned: str | None = None  # the name of the one hyperparameter that is not fixed

    @cache  # noqa: B019 - cases live as long as the process
    def exact(self):
        return oracle.solve(*self.nodes)

    def stream(self):
        if isinstance(self.model, InteractionHawkes):
            return as_stream(prepare_network(self.model, self.events, 0))
        return prepare(self.model, self.events, 0)

    def histories(self, stream, node=0):
        """Every history with its log joint, at one value of the learned hyperparameter."""
        world, _, value = self.nodes[node]
        laws = stream.hyperparameters
        settings = np.array([value if name == self.learned else law.centre for name, law in laws.items()])
        log_prior = laws[self.learned].log_density(value) if self.learned else 0.0
        for latent, density in oracle.weighted_latents(world):
            cause, path, table = map(np.array, latent)
            for levels in oracle.level_choices(world):
                level = np.array(levels if world.depth > 1 else [], int)
                history = History(cause, path, table if world.tables else table[:, :0], level, settings)
                yield history, log_prior + math.log(density * oracle.mark_density(world, latent.path, levels))


def events_of(world):
    time, user, text, category, vector, sequence, receiver = zip(*world.events, strict=True)
    start, end = (dict(enumerate(edge)) for edge in zip(*world.windows, strict=True))
    features = [v or (math.nan, math.nan) for v in vector] if world.gaussian else None
    return Events.from_arrays(
        time,
        **({"sender": user, "receiver": receiver} if world.receivers else {"user": user}),
        text=text,
        category=category,
        features=features,
        sequence=sequence,
        start=start,
        end=end,
    )


def model_of(world, prior):
    def law(rate):
        return priors.Gamma(*rate) if isinstance(rate, tuple) else rate

    kinds = {marks.Words: world.words, marks.Categories: world.categories, marks.Gaussian: world.gaussian}
    settings = {
        "prior": prior,
        "kernel": Exponential(list(dict.fromkeys(world.decays)), law(world.weight)),
        "base_rate": law(world.base_rate),
        "marks": marks.Product(*(kind(*settings) for kind, settings in kinds.items() if settings)),
    }
    if world.receivers:
        return InteractionHawkes(**settings, membership="event", receiver_smoothing=world.receivers)
    return HawkesMixture(**settings, excitation="shared" if world.shared else "user")


def case(package_prior=None, **changes):
    world = replace(PLAIN, **changes)
    return Case(
        model_of(world, package_prior or priors.CRP(1.2)), events_of(world), ((world, 1.0, math.nan),)
    )


def learning(name, package_prior, changes, **fixed):
    """A case whose hyperparameter `name` is LEARNED. `changes(value)` says where it goes in the world."""
    short = replace(PLAIN, **{"events": ROWS[:5]} | fixed)
    quadrature = oracle.gamma_quadrature(LEARNED.shape, LEARNED.rate)
    nodes = tuple((replace(short, **changes(value)), mass, value) for value, mass in quadrature)
    model = model_of(replace(short, **changes(LEARNED)), package_prior)
    return Case(model, events_of(short), nodes, name)


LEARNED = priors.Gamma(3.0, 2.0)
FRANCHISE = {"prior": oracle.franchise(1.2, 0.8), "tables": True}
SEVERAL = {"events": SEQUENCES, "windows": ((10.0, 12.0), (0.0, 0.7), (0.0, 1.5))}
CASES = {
    "crp": case(),
    "vanishing": case(priors.Vanishing(), prior=oracle.vanishing),
    "pitman_yor": case(priors.PitmanYor(0.7, 0.45), prior=oracle.pitman_yor(0.7, 0.45)),
    "crf": case(priors.CRF(1.2, 0.8), **FRANCHISE),
    "nested_crp": case(priors.NestedCRP(2, 1.2), depth=2, events=ROWS[:4] + ROWS[5:]),
    "nested_crf": case(priors.NestedCRF(2, 1.2, 0.8), depth=2, events=FEW, **FRANCHISE),
    "nested_deep": case(priors.NestedCRP(3, 1.2), depth=3, events=ROWS[1:4] + ROWS[5:]),
    "nested_product": case(
        priors.NestedCRP(2, 1.2),
        depth=2,
        events=ROWS[1:5],
        words=None,
        categories=CATEGORIES,
        gaussian=GAUSSIAN,
    ),
    "recency": case(Recency(0.6, 1.5), prior=oracle.recency(0.6, 1.5)),
    "sticky": case(Sticky(1.2, 3.0), prior=oracle.sticky(1.2, 3.0)),
    "no_marks": case(words=None),
    "categories": case(words=None, categories=CATEGORIES),
    "gaussian": case(words=None, gaussian=GAUSSIAN),
    "product": case(categories=CATEGORIES, gaussian=GAUSSIAN),
    "sequences": case(**SEVERAL),
    "shared": case(shared=True, events=ROWS[:5]),
    "shared_crf_sequences": case(priors.CRF(1.2, 0.8), shared=True, **FRANCHISE, **SEVERAL),
    "fixed_rates": case(weight=0.35, base_rate=0.5),
    "shared_fixed_rates": case(shared=True, events=ROWS[:5], weight=0.35, base_rate=0.5),
    "learned_concentration": learning(
        "concentration", priors.CRP(LEARNED), lambda x: {"prior": oracle.pitman_yor(x)}
    ),
    "learned_memory": learning("memory", Recency(0.6, LEARNED), lambda x: {"prior": oracle.recency(0.6, x)}),
    "learned_smoothing": learning("words_smoothing", priors.CRP(1.2), lambda x: {"words": (WORDS[0], x)}),
}

MESSAGES = (
    Event(0.4, "ann", "oak", receiver="bob"),
    Event(0.7, "bob", "elm", receiver="ann"),
    Event(1.1, "ann", "oak", receiver="bob"),
    Event(1.1, "ann", "", receiver="bob"),
    Event(1.6, "bob", "ash", receiver="cat"),
    Event(1.9, "bob", "elm", receiver="ann"),
)
PAIRS = {"events": MESSAGES, "decays": (1.5, 1.5), "receivers": 0.3, "words": None}
FEW_PAIRS = PAIRS | {"events": MESSAGES[:3] + MESSAGES[4:5], "words": WORDS}
PAIR_CASES = {
    "pairs_crp": case(**PAIRS | {"words": WORDS}),
    "pairs_two_decays": case(**PAIRS | {"decays": (2.5, 0.6) * 2, "events": MESSAGES[:3] + MESSAGES[4:]}),
    "pairs_crf": case(priors.CRF(1.2, 0.8), **PAIRS, **FRANCHISE),
    "pairs_vanishing": case(priors.Vanishing(), prior=oracle.vanishing, **PAIRS),
    "pairs_nested_crf": case(priors.NestedCRF(2, 1.2, 0.8), depth=2, **FEW_PAIRS, **FRANCHISE),
    "pairs_sticky": case(Sticky(1.2, 3.0), prior=oracle.sticky(1.2, 3.0), **PAIRS),
    "pairs_learned": learning("receiver_smoothing", priors.CRP(1.2), lambda x: {"receivers": x}, **FEW_PAIRS),
}
