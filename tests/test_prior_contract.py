"""What every prior must do, and the faults that `check` must find."""

import math
import traceback

import numpy as np
import oracle
import pytest
from cases import CASES
from user_priors import Recency, Sticky

from bnphawkes import priors
from bnphawkes.core import InputError
from bnphawkes.priors import CRP, NEW, Prior, check, offer, patterns, seating

# Each prior, whether it is exchangeable, and whether it vanishes.
PRIORS = [
    (CRP(), True, False),
    (priors.Vanishing(), True, True),
    (priors.PitmanYor(), True, False),
    (priors.CRF(), True, False),
    (priors.NestedCRP(3), True, False),
    (priors.NestedCRF(2), True, False),
    (Recency(), False, True),
    (Recency(depth=2), False, True),
    (Sticky(), False, False),
]


@pytest.mark.parametrize(("prior", "exchangeable", "vanishes"), PRIORS, ids=repr)
def test_every_prior_passes_the_check(prior, exchangeable, vanishes):
    report = check(prior)
    assert (report.exchangeable, report.vanishes, report.only_new) == (exchangeable, vanishes, prior.vanishes)
    assert f"exchangeable: {'yes' if exchangeable else 'no'}\n" in repr(report)


@pytest.mark.parametrize(
    "name",
    ["crp", "vanishing", "pitman_yor", "crf", "nested_crp", "nested_deep", "nested_crf", "recency", "sticky"],
)
def test_every_seating_has_its_textbook_probability(name):
    case, world = CASES[name], CASES[name].nodes[0][0]
    users, user = np.unique(case.events.user, return_inverse=True)
    room = case.model.prior.open_room(user, case.events.time, len(users))
    for latent in oracle.latents(world):
        room.path[:], room.table[:], cause = latent.path, latent.table, np.array(latent.cause, np.int8)
        found = math.exp(seating.replay(room, cause, True))
        seating.vacate(room, cause)
        assert math.isclose(found, oracle.seating_probability(world, latent), rel_tol=1e-12)


class Flawed(Prior):
    """The CRP, with one of several faults. One class holds them all, so that it is compiled once."""

    fault = priors.Setting(1.0)
    state_size = 1

    @staticmethod
    def options(room, settings, user, time):
        fault = settings[0]
        for pattern in patterns(room):
            weight = room.customers[pattern] - 1.5 * (fault == 1) + pattern * (fault == 2)
            offer(room, weight, pattern + (fault == 3), int(fault == 4))
            room.state[pattern, 0] += fault == 5
        offer(room, 1.0 + time * (fault == 6), NEW)
        return room.customers[room.restaurant] + 1.0 + (fault == 9)

    @staticmethod
    def seat(room, settings, user, time, pattern):
        room.state[pattern, 0] += settings[0] == 7


@pytest.mark.parametrize(
    ("fault", "claim", "message", "longest"),
    [
        (1, None, "negative", 1),
        (2, None, "labels", 2),
        (3, None, "not open", 1),
        (4, None, "franchise", 1),
        (5, None, "`options` changes", 1),
        (6, "exchangeable", "in the order", 2),
        (7, None, "does not undo", 2),
        (8, "vanishes", "offers an open pattern", 1),
        (9, "returns_total", "by that total", 1),
    ],
)
def test_a_fault_is_shown_on_a_small_seating(fault, claim, message, longest):
    prior = Flawed(fault)
    if claim:
        setattr(prior, claim, True)
    with pytest.raises(InputError, match=message) as caught:
        check(prior)
    assert "\n" not in str(caught.value)
    assert str(caught.value).count("takes pattern") == longest


def test_a_token_that_only_undoes_the_last_seat_is_not_exchangeable():
    prior = Recency()
    prior.exchangeable = True
    with pytest.raises(InputError, match="declares `exchangeable`"):
        check(prior)


def test_the_report_says_what_could_be_claimed():
    assert "`exchangeable = True`" in repr(check(Flawed(8)))


def test_an_error_in_the_prior_keeps_its_traceback():
    class Careless(CRP):
        @staticmethod
        def options(room, settings, user, time):
            offer(room, settings[1], NEW)

    with pytest.raises(IndexError) as caught:
        check(Careless())
    assert "settings[1]" in traceback.extract_tb(caught.value.__traceback__)[-1].line


def test_a_class_is_not_a_prior():
    with pytest.raises(InputError, match="instance"):
        check(CRP)
