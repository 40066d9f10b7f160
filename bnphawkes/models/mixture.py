"""The activity model: a Hawkes process whose events belong to hidden patterns."""

from typing import TYPE_CHECKING, Any

from bnphawkes.core import Events, InputError
from bnphawkes.core.kernels import Exponential
from bnphawkes.core.laws import Fixed, Gamma, as_law
from bnphawkes.marks import Marks
from bnphawkes.priors import CRP, FeaturePrior, Powered, Prior

if TYPE_CHECKING:
    from bnphawkes.models.program import Program

MOST_GIVEN_DECAYS = 40  # a cause is kept in one byte


class HawkesMixture:
    """Each event is exogenous, and takes a pattern from `prior`, or was triggered, and inherits one.

    Left out, a setting is learned or taken from the data. A number fixes it, and a Pyro
    distribution is its prior.

    Args:
        prior: How exogenous events choose patterns. The default is `CRP()`.
        kernel: How an event's excitation fades. Each pattern has its own weight on each decay.
        base_rate: A user's exogenous events per unit of time. If given, it is constant in time.
        marks: The default models the texts, categories and features that the events have.
        excitation: Whom an event excites: its own "user", or all users if "shared".
    """

    def __init__(
        self,
        prior: Prior | None = None,
        kernel: Exponential | None = None,
        base_rate: Any = None,
        marks: Marks | None = None,
        excitation: str = "user",
    ) -> None:
        self.prior = CRP() if prior is None else prior
        self.kernel = Exponential() if kernel is None else kernel
        self.base_rate = None if base_rate is None else as_law(base_rate, "base_rate")
        self.marks = marks
        self.excitation = excitation
        if not isinstance(self.prior, Prior):
            raise InputError(f"prior must be an instance of a prior, such as CRP(), not {prior!r}.")
        if not isinstance(self.kernel, Exponential):
            raise InputError(
                f"kernel must be an Exponential, not {kernel!r}. For a power law, give it the decays of "
                "PowerLaw(...).as_exponentials(longest)."
            )
        if len(self.kernel.decays or ()) > MOST_GIVEN_DECAYS:
            raise InputError(f"A kernel can have at most {MOST_GIVEN_DECAYS} decays.")
        if not isinstance(self.base_rate, Gamma | Fixed | None):
            raise InputError(f"base_rate must be a number or a Gamma distribution, not {base_rate!r}.")
        if not isinstance(marks, Marks | None):
            raise InputError(f"marks must be a mark model, such as Words() or NoMarks(), not {marks!r}.")
        if excitation not in ("user", "shared"):
            raise InputError(f"excitation must be 'user' or 'shared', not {excitation!r}.")

    def program(self, events: Events, seed: int | None = 0) -> "Program":
        """The Pyro program of these events. The seed only spreads tied times."""
        from bnphawkes.models.feature_program import FeatureProgram
        from bnphawkes.models.powered_program import PoweredProgram
        from bnphawkes.models.program import Program
        from bnphawkes.models.stream import prepare

        if isinstance(self.prior, Powered):
            return PoweredProgram(prepare(self, events, seed))
        kind = FeatureProgram if isinstance(self.prior, FeaturePrior) else Program
        return kind(prepare(self, events, seed))

    def simulate(self, n_events: int | None = None, users: int = 1, **options: Any) -> Events:
        """Draw a stream from the model. See `bnphawkes.models.simulation.simulate`."""
        from bnphawkes.models.simulation import simulate

        return simulate(self, n_events, users, **options)

    def __repr__(self) -> str:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return f"HawkesMixture({', '.join(f'{name}={value!r}' for name, value in given.items())})"
