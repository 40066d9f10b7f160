"""A checkpoint is the best model so far, which `load` opens, with all that training needs to go on."""

import os
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from bnphawkes.core import Events, InputError
from bnphawkes.core.checkpoints import CheckpointFile, digest, digest_events
from ceg.model import EventModel
from ceg.schedule import Schedule
from ceg.storage import KIND, packed, saved_log
from ceg.trainer import Trainer


class Checkpoint:
    def __init__(
        self,
        path: str | os.PathLike[str],
        blank: EventModel,
        events: Events,
        schedule: Schedule,
        seed: int | None,
        device: torch.device,
    ) -> None:
        self.file = CheckpointFile(path, KIND)
        seed = self.file.seed(seed)
        self.seed = int(np.random.default_rng().integers(2**63) if seed is None else seed)
        arrays: dict[str, np.ndarray] = {}
        # A run that its limit on epochs or time cut short may be given more.
        timing = {
            name: value for name, value in asdict(schedule).items() if name not in ("epochs", "time_limit")
        }
        self.run = {
            "events": digest_events(events),
            "seed": self.seed,
            "model": digest(packed(blank, arrays), arrays),
            **timing,
            "device": device.type,
        }
        self.resumes = self.file.resumes(self.run)

    def write(self, trainer: Trainer) -> None:
        if trainer.standing.best == -np.inf:  # Nothing is worth keeping, and other settings are needed.
            return
        model, optimiser = trainer.model, trainer.optimiser.state_dict()
        tensors = {
            "weights": trainer.standing.best_state,
            "moving": model.state_dict(),
            "average": dict(enumerate(trainer.average)),
            "random": _torch_random(model.device),
            **{f"adam {index}": moments for index, moments in optimiser["state"].items()},
        }
        arrays = {
            f"{group}/{name}": value.detach().cpu().numpy()
            for group, members in tensors.items()
            for name, value in members.items()
        }
        training = {
            "standing": vars(trainer.standing) | {"best_state": None},
            "steps": trainer.steps,
            "learning_rates": [group["lr"] for group in optimiser["param_groups"]],
            "moments": list(optimiser["state"]),
            "random": trainer.rng.bit_generator.state,
        }
        meta = {"model": packed(model, arrays), "run": self.run, "training": training}
        self.file.write(meta, arrays)

    def restore(self, trainer: Trainer) -> None:
        """Put a new trainer where the saved one stood."""
        try:
            self._restore(trainer, self.file.meta["training"])
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
            raise InputError(
                f"{self.file.path} is not a checkpoint that this version can go on from"
            ) from None

    @torch.no_grad()
    def _restore(self, trainer: Trainer, training: dict[str, Any]) -> None:
        model, optimiser = trainer.model, trainer.optimiser.state_dict()
        model.facts["log"][:] = saved_log(self.file.meta["model"], self.file.arrays)
        model.load_state_dict(self._tensors("moving"))
        for average, saved in zip(trainer.average, self._tensors("average").values(), strict=True):
            average.copy_(saved)
        vars(trainer.standing).update(training["standing"], best_state=self._tensors("weights"))
        for group, rate in zip(optimiser["param_groups"], training["learning_rates"], strict=True):
            group["lr"] = rate
        optimiser["state"] = {index: self._tensors(f"adam {index}") for index in training["moments"]}
        trainer.optimiser.load_state_dict(optimiser)
        trainer.steps, trainer.rng.bit_generator.state = training["steps"], training["random"]
        random = self._tensors("random")
        torch.set_rng_state(random["cpu"])
        if model.device.type != "cpu":
            torch.get_device_module(model.device).set_rng_state(random["device"], model.device)

    def _tensors(self, group: str) -> dict[str, torch.Tensor]:
        return {
            name.partition("/")[2]: torch.tensor(array)
            for name, array in self.file.arrays.items()
            if name.partition("/")[0] == group
        }


def _torch_random(device: torch.device) -> dict[str, torch.Tensor]:
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states["device"] = torch.get_device_module(device).get_rng_state(device)
    return states
