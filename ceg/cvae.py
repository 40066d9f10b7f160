"""The conditional variational autoencoder, as a Pyro model and its guide.

    z ~ p(z | h)    gap ~ p(gap | z, h)    marks ~ p(marks | gap, z, h)        guide: q(z | gap, marks, h)

The parameters are plain torch modules and never enter Pyro's global store, so models cannot collide.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyro
import pyro.distributions as dist
import torch
from pyro import poutine
from pyro.infer import TraceMeanField_ELBO
from torch import Tensor, nn
from torch.distributions import kl_divergence

from bnphawkes.core.arguments import as_count
from ceg.bare_model import Draw
from ceg.encoders import LSTM, Encoder, State
from ceg.gaps import GapLaw, Mixture, log_wait
from ceg.hazard import HazardDecoder, learn_knots
from ceg.history import Condition, HistoryModel, Observed
from ceg.marks import Mark
from ceg.parts import perceptron
from ceg.quick import QuickSampler
from ceg.schedule import Schedule
from ceg.streams import Batch, Stream

BASE_LATENT = 2


class CVAE(HistoryModel):
    """`latent` is the size of z, by default what the marks ask for. `samples` of z score each event."""

    schedule = Schedule(weight_decay=0.3)

    def __init__(
        self,
        marks: Mark | Sequence[Mark] | None = None,
        encoder: str | Encoder = "lstm",
        hidden: int = 32,
        latent: int | None = None,
        samples: int = 16,
    ) -> None:
        super().__init__(marks, encoder, hidden)
        self.given_latent = None if latent is None else as_count(latent, "latent", 0)
        self.samples = as_count(samples, "samples")

    @property
    def latent(self) -> int:
        asked = BASE_LATENT + sum(mark.latent for mark in self.marks)
        return asked if self.given_latent is None else self.given_latent

    def learn(self, stream: Stream) -> dict[str, Any]:
        facts = super().learn(stream)
        day = 1.0 / self.unit if 1.0 in facts["timing"]["cycles"] else None
        return facts | {"knots": learn_knots(stream, day)}

    def build(self) -> None:
        super().build()
        self.decoder = HazardDecoder(self.facts["knots"], self.timing, self.summary_width, self.latent)
        if self.latent:
            width = 8 * self.latent
            self.prior_net = perceptron(self.summary_width, width, 2 * self.latent, quiet=True)
            seen = self.summary_width + self.event_width + 1
            self.encoder_net = perceptron(seen, width, 2 * self.latent, quiet=True)

    def model(self, condition: Condition, observed: Observed) -> None:
        """How each event comes about, given its history."""
        with pyro.plate("slots", len(observed.gap), device=str(observed.gap.device)):
            if self.facts["endings"]:
                ending = dist.Bernoulli(logits=self.ending_logit(condition), validate_args=False)
                pyro.sample("ended", ending, obs=(~observed.is_event).float())
            z = pyro.sample("z", self.prior(condition)) if self.latent else condition.summary[:, :0]
            wait = self.decoder(condition, z, happened=observed.is_event)
            gap = pyro.sample("gap", wait.mask(observed.timed), obs=observed.gap)
            context, embedded = self.mark_context(condition, gap, z), list(observed.embedded)
            for index, (mark, past) in enumerate(zip(self.marks, condition.pasts, strict=True)):
                law = mark.decode(context.following(embedded[:index], past)).mask(observed.present[index])
                value = pyro.sample(f"mark_{index}", law, obs=observed.values[index])
                if value is not observed.values[index]:  # A handler had it drawn afresh.
                    embedded[index] = mark.embed(value, past)

    def guide(self, condition: Condition, observed: Observed) -> None:
        """What z must have been, given the event."""
        if self.latent:
            with pyro.plate("slots", len(observed.gap), device=str(observed.gap.device)):
                pyro.sample("z", self.posterior(condition, observed))

    def prior(self, condition: Condition) -> dist.Independent:
        """What z is likely to be, given the history alone."""
        return _gaussian(self.prior_net(condition.summary))

    def posterior(self, condition: Condition, observed: Observed) -> dist.Independent:
        """The encoder gives a correction to the prior, so that an unused latent costs nothing."""
        event = [self.timing.of_gap(observed.gap), *observed.embedded, observed.is_event[:, None]]
        correction = self.encoder_net(torch.cat([condition.summary, *event], -1))
        if any(mark.latent for mark in self.marks):
            # Such a mark pins the posterior down, and a prior that is tied to it could not move to meet it.
            return _gaussian(correction)
        return _gaussian(self.prior_net(condition.summary) + correction)

    def loss(self, batch: Batch) -> Tensor:
        with poutine.block():  # Any handlers of the caller's are not meant for these sites.
            elbo = TraceMeanField_ELBO(max_plate_nesting=1)
            return elbo.differentiable_loss(self.model, self.guide, *self.encode(batch))

    def statistics(self, batch: Batch) -> dict[str, Tensor]:
        if not self.latent:
            return {"kl": batch.gap.new_zeros(())}
        condition, observed = self.encode(batch)
        return {"kl": kl_divergence(self.posterior(condition, observed), self.prior(condition)).sum()}

    def gap_law(self, batch: Batch) -> GapLaw:
        return self._marginal(self.encode(batch)[0])

    def mark_log_density(self, batch: Batch) -> Tensor:
        """By importance sampling from the guide: p(marks | gap) = E_q[w p(marks | z, gap)] / p(gap)."""
        condition, observed = self.encode(batch)
        weights = []
        for _ in range(self.samples if self.latent else 1):
            guided = poutine.trace(self.guide).get_trace(condition, observed)
            trace = poutine.trace(poutine.replay(self.model, guided)).get_trace(condition, observed)
            weights.append(_log_density(trace) - _log_density(guided))
        joint = torch.stack(weights).logsumexp(0) - math.log(len(weights))
        time = log_wait(self._marginal(condition), observed.gap, True)
        marked = torch.stack(observed.present).any(0)
        return (joint - time * observed.timed) * marked

    def propose(self, condition: Condition, quiet: Tensor | None) -> tuple[Tensor, Tensor]:
        if quiet is None:
            z = self._latents(condition, torch.randn(len(condition.time), self.latent, device=self.device))
            return self.decoder(condition, z).sample(), z
        # A long quiet is evidence about z, so candidates are weighed by their survival.
        shape = (self.samples, len(quiet), self.latent)
        candidates = self._latents(condition, torch.randn(shape, device=self.device))
        spent = self.decoder(condition, candidates).evaluate(quiet)[1]
        chosen = (-spent.T).softmax(-1).multinomial(1)[:, 0], torch.arange(len(quiet), device=self.device)
        z = candidates[chosen]
        gap = self.decoder(condition, z).invert(spent[chosen] + torch.empty_like(quiet).exponential_())
        return torch.maximum(gap, quiet), z

    def carry_on(self, condition: Condition, state: State) -> Iterator[Draw]:
        plain = type(self) is CVAE and type(self.encoder) is LSTM and self.latent and not self.marks
        if plain and self.device.type == "cpu":
            return iter(QuickSampler(self, condition, state))
        return super().carry_on(condition, state)

    def _latents(self, condition: Condition, noise: Tensor) -> Tensor:
        if not self.latent:
            return noise
        centre, scale = _centre_and_scale(self.prior_net(condition.summary))
        return torch.addcmul(centre, scale, noise)

    def _marginal(self, condition: Condition) -> GapLaw:
        """The gap's law with z averaged out over fixed, evenly spread points. It is a proper density."""
        if not self.latent:
            return self.decoder(condition, condition.summary[:, :0])
        sobol = torch.quasirandom.SobolEngine(self.latent, scramble=True, seed=0)
        half = torch.special.ndtri(sobol.draw(math.ceil(self.samples / 2)).clamp(1e-6, 1 - 1e-6))
        noise = torch.cat([half, -half])[:, None].to(self.device)
        return Mixture(self.decoder(condition, self._latents(condition, noise)))


def _centre_and_scale(output: Tensor) -> tuple[Tensor, Tensor]:
    centre, log_scale = output.chunk(2, -1)
    return centre, nn.functional.hardtanh(log_scale, -7.0, 3.0).exp()


def _gaussian(output: Tensor) -> dist.Independent:
    return dist.Independent(dist.Normal(*_centre_and_scale(output), validate_args=False), 1, False)


def _log_density(trace: poutine.Trace) -> Any:
    """Slot by slot, of the event and its latent."""
    sites: list[Any] = [site for name, site in trace.nodes.items() if site["type"] == "sample"]
    return sum(s["fn"].log_prob(s["value"]) for s in sites if s["name"] not in ("slots", "ended"))
