"""The commands and their options. What does the work is imported only once a command runs."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from bnphawkes.core.commands import grouped, new_app
from bnphawkes.core.read_options import File, ReadOptions, column

app = new_app("ceg", "Learn when events happen and what they carry, and generate more.")


def _option(panel: str, description: str, metavar: str | None = None) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel=panel)


Model = Annotated[Path, typer.Argument(metavar="MODEL", help="The folder that fit wrote, or a saved model.")]
Out = Annotated[Path, typer.Option(help="The folder for the results.", metavar="DIR")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.", metavar="N", min=0)]
Device = Annotated[str, typer.Option(help="Where torch computes, such as cuda.", metavar="NAME")]
TimeLimit = Annotated[float | None, typer.Option(help="For training each model.", metavar="SECONDS")]
History = Annotated[Path | None, typer.Option(help="Earlier events of the sequences.", metavar="FILE")]


@dataclass(frozen=True)
class Arguments:
    """Arguments of a function. Those left out keep its defaults."""

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class FitOptions(Arguments):
    learner: Annotated[str, _option("Model", "cvae, kde, or a baseline such as rmtpp.", "NAME")] = "cvae"
    encoder: Annotated[str | None, _option("Model", "lstm (the default), gru or transformer.", "NAME")] = None
    hidden: Annotated[int | None, _option("Model", "The size of the history's summary.", "N")] = None
    latent: Annotated[int | None, _option("Model", "The size of the CVAE's latent.", "N")] = None
    samples: Annotated[int | None, _option("Model", "Draws behind each density.", "N")] = None
    neighbours: Annotated[int | None, _option("Model", "KDE: which one sets a bandwidth.", "N")] = None
    bandwidth: Annotated[float | None, _option("Model", "KDE: fix it, in mean gaps.", "WIDTH")] = None
    reflect: Annotated[bool | None, _option("Model", "KDE: reflect the kernels at zero.")] = None
    epochs: Annotated[int | None, _option("Training", "Passes over the data, at most.", "N")] = None
    patience: Annotated[int | None, _option("Training", "Epochs to wait for a better score.", "N")] = None
    learning_rate: Annotated[float | None, _option("Training", "Adam's first step size.", "RATE")] = None
    weight_decay: Annotated[float | None, _option("Training", "Adam's weight decay.", "RATE")] = None
    batch_size: Annotated[int | None, _option("Training", "Events in a step, at most.", "N")] = None
    validation: Annotated[float | None, _option("Training", "The share that validates.", "SHARE")] = None
    time_limit: Annotated[float | None, _option("Training", "Stop after this long.", "SECONDS")] = None
    checkpoint: Annotated[Path | None, _option("Training", "Save here, and go on from it.", "FILE")] = None
    progress: Annotated[bool | None, _option("Training", "Show a bar (default: in a terminal).")] = None
    seed: Seed = 0
    device: Device = "cpu"


@dataclass(frozen=True)
class GenerateOptions(Arguments):
    n_sequences: Annotated[int, _option("Length", "New ones, or continuations of each.", "N")] = 1
    horizon: Annotated[float | None, _option("Length", "In the file's unit; days for dates.", "SPAN")] = None
    n_events: Annotated[int | None, _option("Length", "Events in a sequence, at most.", "N")] = None
    ends: Annotated[bool | None, _option("Length", "Whether the model may end a sequence.")] = None
    limit: Annotated[int | None, _option("Length", "More events in one is an error.", "N")] = None
    seed: Seed = 0


@dataclass(frozen=True)
class GenerateReadOptions(ReadOptions):
    start: Annotated[str | None, column("When new sequences begin, or the history did.", "TIME")] = None


@app.command()
@grouped
def fit(
    file: File,
    out: Out,
    reading: ReadOptions,
    fitting: FitOptions,
    seeds: Annotated[str | None, _option("Training", "A model for each, in --out/seed-N.", "N,N")] = None,
    scheduler: Annotated[str | None, _option("Training", "Train on this Dask cluster.", "ADDRESS")] = None,
) -> None:
    """Train a generator on a file of events, or on one in EasyTPP's format."""
    from ceg.cli import actions

    if seeds is None and scheduler is None:
        actions.fit(file, out, reading, fitting.given)
    else:
        actions.fit_seeds(
            file, out, reading, str(fitting.seed) if seeds is None else seeds, scheduler, fitting.given
        )


@app.command()
@grouped
def generate(
    model: Model,
    out: Annotated[Path, typer.Option(help="A .csv, .jsonl or .parquet file to write.", metavar="FILE")],
    *,
    history: History = None,
    generating: GenerateOptions,
    device: Device = "cpu",
    reading: GenerateReadOptions,
) -> None:
    """Write new sequences, or continue those of --history, in the training file's columns and units."""
    from ceg.cli import actions

    actions.generate(model, out, history, reading, generating.given, device)


@app.command()
@grouped
def evaluate(
    model: Model,
    file: File,
    *,
    history: History = None,
    protocol: Annotated[
        str, typer.Option(help="window, or easytpp to skip first events and last quiets.", metavar="NAME")
    ] = "window",
    seed: Seed = 0,
    device: Device = "cpu",
    reading: ReadOptions,
) -> None:
    """Score held-out events. They are read as the training file was, unless options say otherwise."""
    from ceg.cli import actions

    actions.evaluate(model, file, history, reading, protocol, seed, device)


@app.command()
@grouped
def compare(
    file: File,
    *,
    models: Annotated[
        list[str] | None,
        typer.Option(help="Such as cvae,hawkes,rmtpp (default: all that suit).", metavar="A,B"),
    ] = None,
    holdout: Annotated[float, typer.Option(help="The share to test on.", metavar="SHARE")] = 0.2,
    out: Annotated[Path | None, typer.Option(help="A folder for comparison.csv.", metavar="DIR")] = None,
    time_limit: TimeLimit = None,
    seed: Seed = 0,
    device: Device = "cpu",
    reading: ReadOptions,
) -> None:
    """Fit the generator and the usual models to one part of a file, and rank them on the rest."""
    from ceg.cli.comparing import run_comparison

    run_comparison(file, reading, models, out, time_limit, holdout=holdout, seed=seed, device=device)


@app.command()
def reproduce(
    out: Out = Path("ceg-paper"),
    quick: Annotated[
        bool, typer.Option("--quick", help="Small data and one seed, in a few minutes.")
    ] = False,
    only: Annotated[list[str] | None, typer.Option(help="Such as table-1,figure-4.", metavar="A,B")] = None,
    earthquakes: Annotated[Path | None, _option("Data", "Columns sequence, t, s1 and s2.", "FILE")] = None,
    mnist: Annotated[Path | None, _option("Data", "MNIST as .npz.", "FILE")] = None,
    cifar: Annotated[Path | None, _option("Data", "CIFAR-100 as .npz.", "FILE")] = None,
    incidents: Annotated[Path | None, _option("Data", "San Francisco's police reports.", "FILE")] = None,
    time_limit: TimeLimit = None,
    jobs: Annotated[int, typer.Option(help="Models to train at once.", metavar="N", min=1)] = 1,
    device: Device = "cpu",
) -> None:
    """Make the paper's tables and figures. Run it again to resume."""
    from ceg.reproduction.outputs import reproduce

    files = {"earthquakes": earthquakes, "mnist": mnist, "cifar": cifar, "incidents": incidents}
    reproduce(out, files, quick, only and ",".join(only).split(","), time_limit, jobs, device)


@app.command()
def demo(out: Out = Path("ceg-demo"), seed: Seed = 0) -> None:
    """Learn a simulated self-exciting process, and set the result beside the truth."""
    from ceg.cli.demo import run_demo

    run_demo(out, seed)
