"""The models that the generator is measured against. `ceg.fit` trains each, by name or as an instance."""

from ceg.baselines.dnsk import DNSK
from ceg.baselines.etas import ETAS
from ceg.baselines.fully_nn import FullyNN
from ceg.baselines.hawkes import Hawkes
from ceg.baselines.neural_hawkes import NeuralHawkes
from ceg.baselines.poisson import Poisson
from ceg.baselines.power_etas import PowerETAS
from ceg.baselines.rmtpp import RMTPP

__all__ = ["DNSK", "ETAS", "RMTPP", "FullyNN", "Hawkes", "NeuralHawkes", "Poisson", "PowerETAS"]
