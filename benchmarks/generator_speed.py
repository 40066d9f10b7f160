"""The generator's speed beside easy-tpp's, on one core. It needs `pip install easy-tpp`.

python benchmarks/generator_speed.py generation [PEER ...]
python benchmarks/generator_speed.py training [SET] [PEER ...]    (SET is self-exciting-1 by default)
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from easy_tpp import model as peers
from easy_tpp.config_factory import ModelConfig

import ceg

PEERS = ("IntensityFree", "NHP", "THP", "RMTPP")
SEQUENCES, LENGTH = 50, 100
WITHIN = 0.01
PEER_RATES = (1e-3, 1e-2)  # easy-tpp's default, and the generator's
PEER_SECONDS = 8.0
QUADRATURE = 200  # Points a gap. easy-tpp's own 20 can score above the true model.


def new_peer(name: str, train: ceg.Events) -> Any:
    torch.manual_seed(0)
    config = ModelConfig(
        hidden_size=64,
        num_event_types=1,
        num_event_types_pad=2,
        event_pad_index=1,
        use_mc_samples=False,
        model_specs={"num_mix_components": 4},
        thinning={"num_step_gen": LENGTH},
    )
    logs = np.log(np.concatenate([np.diff(times) for times in sequences_of(train)]))
    config.mean_log_inter_time, config.std_log_inter_time = float(logs.mean()), float(logs.std())
    return getattr(peers, name)(config)


def sequences_of(events: ceg.Events) -> list[np.ndarray]:
    return [times.to_numpy() for _, times in events.to_frame().groupby("sequence")["time"] if len(times) > 1]


def peer_batch(sequences: list[np.ndarray]) -> dict[str, torch.Tensor]:
    longest = max(map(len, sequences))
    times = np.array([np.pad(times, (0, longest - len(times)), "edge") for times in sequences])
    real = torch.arange(longest) < torch.tensor([len(times) for times in sequences])[:, None]
    return {
        "time_seqs": torch.tensor(times - times[:, :1], dtype=torch.float32),
        "time_delta_seqs": torch.tensor(np.diff(times, prepend=times[:, :1]), dtype=torch.float32),
        "type_seqs": (~real).long(),
        "seq_non_pad_mask": real,
        "attention_mask": torch.ones(longest, longest, dtype=torch.bool).triu(1) | ~real[:, None],
    }


@torch.no_grad()
def peer_score(peer: Any, test: list[np.ndarray]) -> float:
    usual, peer.loss_integral_num_sample_per_step = peer.loss_integral_num_sample_per_step, QUADRATURE
    test = sorted(test, key=len)
    parts = [peer.eval().loglike_loss(**peer_batch(test[k : k + 10])) for k in range(0, len(test), 10)]
    peer.train().loss_integral_num_sample_per_step = usual
    return -sum(float(loss) for loss, _ in parts) / sum(count for _, count in parts)


def peer_step(peer: Any, optimiser: Any, sequences: list[Any], rng: np.random.Generator) -> tuple[float, int]:
    """Train on one batch. Returns the CPU seconds of the step alone, and its events."""
    batch = peer_batch([sequences[k] for k in rng.choice(len(sequences), 32, replace=False)])
    started = time.process_time()
    optimiser.zero_grad()
    loss, count = peer.loglike_loss(**batch)
    (loss / count).backward()
    optimiser.step()
    return time.process_time() - started, count


def train_peer(name: str, rate: float, train: ceg.Events, test: ceg.Events, truth: float) -> None:
    """Only its steps are timed: not its batching, and not the checks."""
    peer, sequences, held = new_peer(name, train), sequences_of(train), sequences_of(test)
    optimiser, rng = torch.optim.Adam(peer.parameters(), rate), np.random.default_rng(0)
    spent, gap, next_check = 0.0, np.inf, 0.1 if name == "IntensityFree" else PEER_SECONDS / 2
    while gap > WITHIN and spent < PEER_SECONDS:
        spent += peer_step(peer, optimiser, sequences, rng)[0]
        if spent > min(next_check, PEER_SECONDS):
            gap, next_check = truth - peer_score(peer, held), spent * 1.15
    print(
        f"easy-tpp {name}, learning rate {rate}: {gap:.4f} below the true model after {spent:.2f} s",
        flush=True,
    )


def training(name: str = "self-exciting-1", *rivals: str) -> None:
    process = ceg.datasets.PAPER_PROCESSES[name]
    train, test = process.simulate(1000, seed=0).split(0.1, by="sequence")
    later = np.diff(test.sequence, prepend=-1) == 0  # EasyTPP's protocol
    truth = float(process.score(test).time[later].mean())
    ceg.fit(test, seed=0, epochs=1)  # Both sides then find torch's lazy imports done.
    for limit in 0.05 * 1.4 ** np.arange(16):
        started = time.process_time()
        model = ceg.fit(train, seed=0, time_limit=limit)
        spent = time.process_time() - started
        if (gap := truth - model.log_likelihood(test, protocol="easytpp")) <= WITHIN:
            break
    print(f"ceg, all of fit: {gap:.4f} below the true model after {spent:.2f} s", flush=True)
    for rival in rivals or PEERS:
        for rate in PEER_RATES:
            train_peer(rival, rate, train, test, truth)


def events_a_second(run: Callable[[], Any], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        run()
        seconds.append(time.process_time() - started)
    return SEQUENCES * LENGTH / float(np.median(seconds))


@torch.no_grad()
def generation(*rivals: str) -> None:
    """Neither side's speed depends on its weights, so the peers are not trained."""
    train = ceg.datasets.SelfExciting().simulate(100, seed=0)
    model = ceg.fit(train, seed=0, epochs=2)
    ours = events_a_second(lambda: model.generate(SEQUENCES, n_events=LENGTH, seed=0), 21)
    print(f"ceg: {ours:,.0f} events a second", flush=True)
    opening = peer_batch([np.array([0.0, 1.0])] * SEQUENCES)
    for name in rivals or PEERS:
        peer = new_peer(name, train).eval()
        # It reads labels for the steps that it generates, so they are given as padding.
        padded = {key: torch.constant_pad_nd(value, (0, LENGTH)) for key, value in opening.items()}
        padded["seq_non_pad_mask"][:] = True
        theirs = events_a_second(lambda: peer.predict_multi_step_since_last_event(**padded), 1)  # noqa: B023
        print(
            f"easy-tpp {name}: {theirs:,.0f} events a second; ceg is {ours / theirs:.0f} times that",
            flush=True,
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"training": training, "generation": generation}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
