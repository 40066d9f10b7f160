"""The oracle against answers worked on paper, and against what must hold of any posterior."""

import math
from dataclasses import replace

import numpy as np
import oracle
import pytest
from cases import CASES, LEARNED
from oracle import Event, World
from scipy.stats import multivariate_t

from bnphawkes.models.stream import prepare


def test_two_events_match_the_sum_done_on_paper():
    # Times 1 and 2 in [0, 3], the decay log 2, Gamma(1, 1) rates, CRP(2), and one word twice out of two.
    decay = math.log(2)
    events = (Event(1.0, text="oak"), Event(2.0, text="oak"))
    world = World(
        events, ((0, 3),), (decay,), (1, 1), (1, 1), oracle.pitman_yor(2), words=(("oak", "elm"), 1)
    )
    # The kernel exposures are 3/4 and 1/2. The factors: base rate, excitation, seat, words.
    apart = 2 / 4**3 * (4 / 7 * 2 / 3) * (2 / 3) * (1 / 4)
    together = 2 / 4**3 * (4 / 9) * (1 / 3) * (1 / 3)
    triggered = 1 / 4**2 * (decay / 2 * (4 / 9) ** 2) * 1 * (1 / 3)
    evidence = apart + together + triggered

    exact = oracle.solve((world, 1.0, math.nan))
    assert exact.histories == 3
    assert exact.log_evidence == pytest.approx(math.log(evidence))
    assert exact.p_exogenous == pytest.approx([1, 1 - triggered / evidence])
    assert exact.coclustering[0, 0, 1] == pytest.approx(1 - apart / evidence)
    assert exact.mean_patterns == pytest.approx(1 + apart / evidence)


@pytest.mark.parametrize("name", ["crp", "vanishing", "pitman_yor", "crf", "nested_crf", "recency", "sticky"])
def test_seatings_sum_to_one(name):
    world = replace(CASES[name].nodes[0][0], decays=())
    assert sum(oracle.seating_probability(world, z) for z in oracle.latents(world)) == pytest.approx(1.0)


def test_the_chain_of_student_t_is_the_joint_one():
    values, everything, spread, strength = [0.3, 1.9, -0.4], [0.3, 1.9, -0.4, 5.0], 0.3, 1.7
    shape = np.var(everything) * (spread * np.eye(3) + 1 - spread)
    joint = multivariate_t(np.full(3, np.mean(everything)), shape, df=2 * strength).pdf(values)
    assert oracle.normal_inverse_gamma(values, everything, spread, strength) == pytest.approx(joint)


def test_quadrature_gives_the_moments():
    values, masses = np.transpose(list(oracle.gamma_quadrature(LEARNED.shape, LEARNED.rate)))
    assert [masses.sum(), masses @ values] == pytest.approx([1.0, LEARNED.centre], rel=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_cases_are_in_the_streams_order_with_the_oracles_items(name):
    case = CASES[name]
    stream = prepare(case.model, case.events, 0)
    assert stream.order.tolist() == list(range(len(stream)))
    assert stream.resolution == 0.0
    assert stream.items.event.tolist() == [event for event, _, _ in oracle.items(case.nodes[0][0])]
