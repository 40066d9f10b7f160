"""The interaction model: a Hawkes process on each pair of nodes, whose rates follow hidden communities."""

import math
from typing import TYPE_CHECKING, Any

from bnphawkes.core import Events, InputError
from bnphawkes.core.kernels import Exponential
from bnphawkes.core.laws import Fixed, Gamma, Law, LogNormal, as_law
from bnphawkes.interactions.network import NO_MARKS, prepare_network
from bnphawkes.marks import Marks
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.priors import FeaturePrior, Powered, Prior

if TYPE_CHECKING:
    from bnphawkes.interactions.by_node.program import NodeProgram
    from bnphawkes.models.program import Program


class InteractionHawkes:
    """Each event goes from a sender to a receiver, and excites that pair: to repeat it, and to reply.

    Left out, a setting is learned or taken from the data. A number fixes it, and a Pyro
    distribution is its prior.

    Args:
        prior: How nodes, or exogenous events, choose communities. The default is `CRP()`.
        kernel: How excitation fades. Repetition and reciprocation each have a weight on each decay.
        base_rate: Exogenous events per unit of time, from one node of average activity to another.
            Under membership="event", from one node to all others.
        marks: The default models the texts, categories and features that the events have.
        membership: "node" gives each node one community. "event" gives each event one, so that nodes
            have shares of several. The default is "node", unless the prior has tables or features,
            or vanishes, or `marks` are given, which only "event" models.
        activity_shape: Each node's activity is Gamma with this shape and a mean of 1.
            `math.inf` makes all nodes equally active.
        spillover: The weight, on each decay, by which an event makes its sender go on to others that it
            knows. Left out, it is learned, unless the kernel's weight is given. 0 turns it off.
        receiver_smoothing: Under membership="event", the Dirichlet parameter of a pattern's receivers.
    """

    def __init__(
        self,
        prior: Prior | None = None,
        kernel: Exponential | None = None,
        base_rate: Any = None,
        marks: Marks | None = None,
        membership: str | None = None,
        activity_shape: Any = None,
        spillover: Any = None,
        receiver_smoothing: Any = None,
    ) -> None:
        checked = HawkesMixture(prior, kernel, base_rate, marks)
        self.prior, self.kernel, self.base_rate = checked.prior, checked.kernel, checked.base_rate
        if isinstance(self.prior, Powered):
            raise InputError("The powered process is a model of users' events, and has no form for pairs.")
        self.marks = marks
        seats_events = self.prior.franchise or self.prior.vanishes or isinstance(self.prior, FeaturePrior)
        needs_events = seats_events or bool(marks and marks.parts)
        self.membership = ("event" if needs_events else "node") if membership is None else membership
        self.activity_shape: Law | None = None
        if activity_shape is not None:
            equal = activity_shape in (math.inf, Fixed(math.inf))
            self.activity_shape = Fixed(math.inf) if equal else as_law(activity_shape, "activity_shape")
        self.spillover = None if spillover is None else as_law(spillover, "spillover", low_included=True)
        self.receiver_smoothing = (
            None if receiver_smoothing is None else as_law(receiver_smoothing, "receiver_smoothing")
        )
        if self.membership not in ("node", "event"):
            raise InputError(f"membership must be 'node' or 'event', not {membership!r}.")
        for name in ("activity_shape", "spillover") if self.membership == "event" else ():
            if getattr(self, name) is not None:
                raise InputError(f"{name} is a setting of membership='node', not of membership='event'.")
        if self.membership == "node" and marks and marks.parts:
            raise InputError(NO_MARKS)
        if self.membership == "node" and receiver_smoothing is not None:
            raise InputError("receiver_smoothing is a setting of membership='event'.")
        if self.membership == "node" and seats_events:
            raise InputError(f"{self.prior!r} seats events rather than nodes; use membership='event'.")

    @property
    def activity_law(self) -> Law:
        return self.activity_shape or LogNormal(0.5, 1.0)

    @property
    def receiver_law(self) -> Law:
        # A light tail: once receivers look uniform they say nothing of patterns, and a chain stays there.
        return self.receiver_smoothing or Gamma(2.0, 30.0)

    def program(self, events: Events, seed: int | None = 0) -> "NodeProgram | Program":
        """The Pyro program of these events. The seed only spreads tied times."""
        from bnphawkes.interactions.by_event.stream import as_stream
        from bnphawkes.interactions.by_node.program import NodeProgram
        from bnphawkes.models.program import Program

        network = prepare_network(self, events, seed)
        return NodeProgram(network) if self.membership == "node" else Program(as_stream(network))

    def simulate(self, n_events: int | None = None, nodes: int = 30, **options: Any) -> Events:
        """Draw a stream from the model. See `bnphawkes.interactions.simulation.simulate`."""
        from bnphawkes.interactions.simulation import simulate

        return simulate(self, n_events, nodes, **options)

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"InteractionHawkes({', '.join(given)})"
