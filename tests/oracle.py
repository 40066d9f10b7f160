"""Exact posteriors of tiny streams, by listing every latent history.

Nothing here imports the package. The package multiplies one-step predictive probabilities; this
uses the closed form of each whole marginal wherever there is one, so the two share no derivation.
"""

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

EXOGENOUS = -1


class Event(NamedTuple):
    time: float
    user: str = ""
    text: str = ""
    category: str | None = None
    vector: tuple | None = None
    sequence: int = 0
    receiver: str | None = None


class Guest(NamedTuple):
    """An exogenous event in one restaurant."""

    user: str
    time: float
    dish: int
    table: int


class Latent(NamedTuple):
    """For each event: its cause, and its node and table at each level. A label names who opened it."""

    cause: tuple = ()
    path: tuple = ()
    table: tuple = ()


def rising(x, n):
    return math.prod(x + k for k in range(n))


def partition_probability(labels, concentration, discount=0.0):
    """Pitman's formula, which is Ewens's when there is no discount."""
    sizes = Counter(labels).values()
    opened = math.prod(concentration + k * discount for k in range(1, len(sizes)))
    filled = math.prod(rising(1 - discount, size - 1) for size in sizes)
    return opened * filled / rising(concentration + 1, sum(sizes) - 1)


def pitman_yor(concentration, discount=0.0):
    return lambda guests: partition_probability([g.dish for g in guests], concentration, discount)


def vanishing(guests):
    return float(len({g.dish for g in guests}) == len(guests))


def franchise(concentration, user_concentration):
    def probability(guests):
        dishes = {g.table: g.dish for g in guests}.values()
        return partition_probability(dishes, concentration) * math.prod(
            partition_probability([g.table for g in guests if g.user == user], user_concentration)
            for user in {g.user for g in guests}
        )

    return probability


def one_by_one(concentration, pull):
    """Each earlier guest adds `pull(earlier, later guests, guest)` to the weight of its dish."""

    def probability(guests):
        total = 1.0
        for i, guest in enumerate(guests):
            weights = defaultdict(float)
            for k in range(i):
                weights[guests[k].dish] += pull(guests[k], guests[k + 1 : i], guest)
            total *= weights.get(guest.dish, concentration) / (concentration + sum(weights.values()))
        return total

    return probability


def recency(concentration, memory):
    return one_by_one(concentration, lambda earlier, _, guest: math.exp((earlier.time - guest.time) / memory))


def sticky(concentration, loyalty):
    def pull(earlier, between, guest):
        return 1 + loyalty * (earlier.user == guest.user and all(g.user != guest.user for g in between))

    return one_by_one(concentration, pull)


def poisson_gamma(count, exposure, rate):
    """E[x^count exp(-x exposure)], where x is a number or Gamma by (shape, rate)."""
    if not isinstance(rate, tuple):
        return rate**count * np.exp(-rate * exposure)
    a, b = rate
    return rising(a, count) * b**a / (b + exposure) ** (a + count)


def dirichlet_multinomial(tokens, size, smoothing):
    """The probability of these tokens in this order."""
    return math.prod(rising(smoothing, n) for n in Counter(tokens).values()) / rising(
        size * smoothing, len(tokens)
    )


def normal_inverse_gamma(values, everything, spread, strength):
    """The density of one dimension of a topic's vectors, as a chain of Student's t densities."""
    mean, kappa, density = np.mean(everything), spread / (1 - spread), 1.0
    alpha, beta = strength, strength * spread * np.var(everything)
    for x in values:
        width = 2 * beta * (kappa + 1) / kappa
        density *= math.gamma(alpha + 0.5) / math.gamma(alpha) / math.sqrt(math.pi * width)
        density *= (1 + (x - mean) ** 2 / width) ** -(alpha + 0.5)
        alpha, beta = alpha + 0.5, beta + (x - mean) ** 2 * kappa / (2 * kappa + 2)
        mean, kappa = (kappa * mean + x) / (kappa + 1), kappa + 1
    return density


@dataclass(frozen=True, eq=False)
class World:
    """A tiny stream, sorted by sequence and time, and a model whose settings are all numbers."""

    events: tuple
    windows: tuple  # (start, end) for each sequence
    decays: tuple
    weight: tuple | float
    base_rate: tuple | float
    prior: object  # the probability of one restaurant's guests
    tables: bool = False
    depth: int = 1
    shared: bool = False
    words: tuple | None = None  # (vocabulary, smoothing)
    categories: tuple | None = None  # (vocabulary, smoothing)
    gaussian: tuple | None = None  # (spread, strength)
    receivers: float | None = None  # their smoothing, if events have them; `decays` then come twice


def excites(world, i, k, decay):
    """Whether event i can trigger the later event k through this decay."""
    first, second = world.events[i], world.events[k]
    if world.receivers:
        ends = (first.user, first.receiver)[:: 1 if decay < len(world.decays) / 2 else -1]
        return (
            first.sequence == second.sequence
            and first.time < second.time
            and ends == (second.user, second.receiver)
        )
    return first.sequence == second.sequence and (world.shared or first.user == second.user)


def latents(world, past=None):
    """Every latent history that continues `past`, once each."""
    past = past or Latent()
    k = len(past.cause)
    if k == len(world.events):
        yield past
        return
    own = tuple(k * world.depth + level + 1 for level in range(world.depth))
    steps = [
        (decay, path, (0,) * world.depth)
        for decay in range(len(world.decays))
        for path in sorted({past.path[i] for i in range(k) if excites(world, i, k, decay)})
    ]
    mine = [
        i for i in range(k) if past.cause[i] == EXOGENOUS and world.events[i].user == world.events[k].user
    ]
    for path in sorted({own} | {p[:n] + own[n:] for p in past.path for n in range(1, world.depth + 1)}):
        choices = [
            sorted({own[level]} | {past.table[i][level] for i in mine if past.path[i][level] == path[level]})
            if world.tables
            else [0]
            for level in range(world.depth)
        ]
        steps += [(EXOGENOUS, path, table) for table in itertools.product(*choices)]
    for step in steps:
        yield from latents(world, Latent(*((*old, new) for old, new in zip(past, step, strict=True))))


def seating_probability(world, latent):
    restaurants = defaultdict(list)
    for event, cause, path, table in zip(world.events, *latent, strict=True):
        earlier = sum(end - start for start, end in world.windows[: event.sequence])
        clock = earlier + event.time - world.windows[event.sequence][0]
        for level in range(world.depth if cause == EXOGENOUS else 0):
            restaurants[path[:level]].append(Guest(event.user, clock, path[level], table[level]))
    return math.prod(map(world.prior, restaurants.values()))


def everyone(world):
    return {event.user for event in world.events} | {event.receiver for event in world.events} - {None}


@cache
def exogenous_density(world, exogenous):
    users, length = [event.user for event in world.events], sum(end - start for start, end in world.windows)
    n_users, rate = len(set(users)), world.base_rate
    if not world.shared:
        return math.prod(
            poisson_gamma(sum(users[i] == u for i in exogenous), length, rate) for u in everyone(world)
        )
    if isinstance(rate, tuple):
        shares = dirichlet_multinomial(users, n_users, rate[0])
        return shares * poisson_gamma(len(exogenous), length, (n_users * rate[0], rate[1]))
    return n_users ** -len(users) * poisson_gamma(len(exogenous), length, n_users * rate)


@cache
def excitation_density(world, members, causes):
    """The density of one pattern's triggered events, and of its triggering no others."""
    events, density = world.events, 1.0
    for j, decay in enumerate(world.decays):
        children = [k for k, cause in zip(members, causes, strict=True) if cause == j]
        for k in children:
            lags = [events[k].time - events[i].time for i in members if i < k and excites(world, i, k, j)]
            density *= sum(decay * math.exp(-decay * lag) for lag in lags)
        left = [world.windows[events[i].sequence][1] - events[i].time for i in members]
        density *= poisson_gamma(len(children), sum(1 - math.exp(-decay * t) for t in left), world.weight)
    return density


def timing_density(world, latent):
    density = exogenous_density(world, tuple(i for i, c in enumerate(latent.cause) if c == EXOGENOUS))
    for pattern in set(latent.path):
        members = tuple(i for i, path in enumerate(latent.path) if path == pattern)
        density *= excitation_density(world, members, tuple(latent.cause[i] for i in members))
        if world.receivers:
            drawn = [world.events[i].receiver for i in members if latent.cause[i] == EXOGENOUS]
            density *= dirichlet_multinomial(drawn, len(everyone(world)), world.receivers)
    return density


@cache
def items(world):
    """(event, kind, value): each event's vector, its words in the vocabulary's order, its category."""
    found = []
    for i, event in enumerate(world.events):
        if world.gaussian and event.vector is not None:
            found.append((i, "gaussian", event.vector))
        if world.words:
            found += [(i, "words", word) for word in sorted(event.text.split(), key=world.words[0].index)]
        if world.categories and event.category is not None:
            found.append((i, "categories", event.category))
    return tuple(found)


@cache
def topic_density(world, owned):
    density = 1.0
    for kind in {kind for _, kind, _ in owned}:
        values, settings = [value for _, k, value in owned if k == kind], getattr(world, kind)
        if kind == "gaussian":
            everything = [event.vector for event in world.events if event.vector is not None]
            for mine, all_ in zip(np.transpose(values), np.transpose(everything), strict=True):
                density *= normal_inverse_gamma(mine, all_, *settings)
        else:
            density *= dirichlet_multinomial(values, len(settings[0]), settings[1])
    return density


def level_choices(world):
    return itertools.product(*(range(world.depth)[-(kind == "gaussian") :] for _, kind, _ in items(world)))


def mark_density(world, paths, levels):
    """The density of the marks and of the level that each item came from, under Dirichlet(5) shares."""
    topics, drawn, density = defaultdict(tuple), defaultdict(list), 1.0
    for item, level in zip(items(world), levels, strict=True):
        path = paths[item[0]]
        if item[1] != "gaussian":
            density *= (5.0 + drawn[path].count(level)) / (5.0 * world.depth + len(drawn[path]))
            drawn[path].append(level)
        topics[path[level]] += (item,)
    return density * math.prod(topic_density(world, owned) for owned in topics.values())


@cache
def mark_marginal(world, paths):
    return sum(mark_density(world, paths, levels) for levels in level_choices(world))


def weighted_latents(world):
    """Each possible history with its joint density, marks aside."""
    for latent in latents(world):
        if seating := seating_probability(world, latent):
            yield latent, seating * timing_density(world, latent)


@dataclass(frozen=True)
class Exact:
    log_evidence: float
    coclustering: np.ndarray  # [level, event, event]; the last level is the patterns
    p_exogenous: np.ndarray  # [event]
    mean_patterns: float
    mean_setting: float  # the posterior mean of the learned hyperparameter, if there is one
    histories: int = field(compare=False)


def solve(*nodes):
    """The posterior. Each node is (world, prior mass, value of the learned hyperparameter)."""
    by_path, by_cause, setting, count = defaultdict(float), defaultdict(float), 0.0, 0
    for world, mass, value in nodes:
        for latent, density in weighted_latents(world):
            joint = mass * density * mark_marginal(world, latent.path)
            by_path[latent.path] += joint
            by_cause[latent.cause] += joint
            setting, count = setting + joint * value, count + 1
    evidence = sum(by_path.values())
    paths, shares = np.array(list(by_path)), np.array(list(by_path.values())) / evidence
    return Exact(
        log_evidence=math.log(evidence),
        coclustering=np.einsum("h,hikl->lik", shares, paths[:, :, None] == paths[:, None, :]),
        p_exogenous=sum(joint * np.equal(cause, EXOGENOUS) for cause, joint in by_cause.items()) / evidence,
        mean_patterns=float(shares @ [len(set(path)) for path in by_path]),
        mean_setting=setting / evidence,
        histories=count // len(nodes),
    )


def gamma_quadrature(shape, rate, step=0.35):
    """(value, mass) by the trapezoid rule in the logarithm, which converges geometrically."""
    for x in np.exp(np.arange(-20.0 / shape, math.log(shape + 25.0), step)):
        yield float(x / rate), float(step * x**shape * math.exp(-x) / math.gamma(shape))
