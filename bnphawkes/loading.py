"""`load`: a saved posterior, unless its parts do not fit together."""

import os
from typing import Any

from bnphawkes.core import Events, InputError
from bnphawkes.core.saving import read_archive
from bnphawkes.interactions.by_event.stream import as_stream
from bnphawkes.marks import Marks
from bnphawkes.priors import Prior
from bnphawkes.results.activity import Posterior
from bnphawkes.results.by_event import EventPosterior
from bnphawkes.results.by_node import NodePosterior
from bnphawkes.results.interactions import InteractionPosterior
from bnphawkes.saving.network_soundness import belongs_to_network, is_sound_network
from bnphawkes.saving.packing import unpack
from bnphawkes.saving.parts import ACTIVITY, EVENTS, KIND
from bnphawkes.saving.soundness import belongs, is_sound


def load(path: str | os.PathLike[str], prior: Prior | None = None, marks: Marks | None = None) -> Any:
    """The posterior that `save` wrote, of either model. Loading runs no code from the file.

    Args:
        prior: An instance of the model's prior, if that is not built in. Its settings come from the file.
        marks: Likewise its mark model, or a product that holds those which are not built in.
    """
    for name, value, kind in (("prior", prior, Prior), ("marks", marks, Marks)):
        if not isinstance(value, kind | None):
            raise InputError(f"{name} must be an instance of a subclass of {kind.__name__}, not {value!r}.")
    own: list[Any] = [prior] if marks is None else [prior, marks, *marks.parts]
    meta, arrays = read_archive(path, KIND)
    events = Events.from_saved({n.removeprefix(EVENTS): a for n, a in arrays.items() if n.startswith(EVENTS)})
    try:
        restore = _restore_interactions if "network" in meta else _restore_activity
        post = restore(events, {name: unpack(part, arrays, own) for name, part in meta.items()})
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):
        post = None
    if post is None:
        raise InputError(f"{path} is damaged: its parts do not make a posterior")
    return post


def _restore_activity(events: Events, parts: dict[str, Any]) -> Posterior | None:
    stream, options, runs, feed, naming = (parts[name] for name in ACTIVITY)
    histories = [h for run in runs for h in run.draws] + [state.history for state in feed.states]
    sound = is_sound(stream, len(events)) and all(belongs(history, stream) for history in histories)
    post = Posterior(events, stream, options, runs, feed)
    post.naming = naming
    return post if sound and max(feed.stops, default=0) <= len(stream) == len(naming.labels) else None


def _restore_interactions(events: Events, parts: dict[str, Any]) -> InteractionPosterior | None:
    network = parts["network"]
    post: InteractionPosterior
    if not is_sound_network(network, len(events)):
        return None
    if network.model.membership == "node":
        post = NodePosterior(events, network, parts["options"], parts["runs"])
        sound = all(belongs_to_network(draw, network, len(post.nodes)) for draw in post.draws)
    else:
        post, stream = EventPosterior(events, network, parts["options"], parts["runs"]), as_stream(network)
        histories = post.draws + [run.state.history for run in post.runs]
        sound = is_sound(stream, len(stream)) and all(belongs(history, stream) for history in histories)
    post.naming = parts["naming"]
    return post if sound and len(post.naming.labels) == len(post.nodes) else None
