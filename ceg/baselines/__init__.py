"""The models that the generator is measured against. `ceg.fit` trains each, by name or as an instance.

For one of your own, subclass `Triggering` if events add kernels, `Recurrent` if a network reads them, or
else `Baseline`.
"""

from ceg.baselines.base import Baseline
from ceg.baselines.dnsk import DNSK
from ceg.baselines.etas import ETAS
from ceg.baselines.fully_nn import FullyNN
from ceg.baselines.hawkes import Hawkes
from ceg.baselines.intensity import Intensity, Numerical
from ceg.baselines.neural_hawkes import NeuralHawkes
from ceg.baselines.poisson import Poisson
from ceg.baselines.power_etas import PowerETAS
from ceg.baselines.recurrent import Recurrent
from ceg.baselines.rmtpp import RMTPP
from ceg.baselines.triggering import Triggering

__all__ = [
    "DNSK",
    "ETAS",
    "RMTPP",
    "Baseline",
    "FullyNN",
    "Hawkes",
    "Intensity",
    "NeuralHawkes",
    "Numerical",
    "Poisson",
    "PowerETAS",
    "Recurrent",
    "Triggering",
]
