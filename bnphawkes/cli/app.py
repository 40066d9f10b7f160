"""The commands and their options. What does the work is imported only once a command runs."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bnphawkes
from bnphawkes.cli.priors import CHOICES, files_of, find_prior
from bnphawkes.core.commands import grouped, new_app, resumable, tracebacks_from
from bnphawkes.core.errors import InputError
from bnphawkes.core.read_options import File, ReadOptions, column

if TYPE_CHECKING:
    from bnphawkes.comparison import Model

CHECKPOINT = "checkpoint.bnph"

app = new_app("bnphawkes", "Find the hidden patterns in a stream of events.")


def _model(description: str, metavar: str) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Model")


def _sampler(description: str, metavar: str | None = None, **limits: Any) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Inference", **limits)


Out = Annotated[Path, typer.Option(help="The folder for the results.", metavar="DIR")]
Seed = Annotated[int, _sampler("The same seed gives the same result.", "N", min=0)]


@dataclass(frozen=True)
class PairReadOptions(ReadOptions):
    sender: Annotated[str | None, column("With --receiver, find communities of nodes.")] = None
    receiver: Annotated[str | None, column("Who was contacted.")] = None
    receiver_sep: Annotated[str | None, column("What separates several receivers in a cell.", "TEXT")] = None
    directed: Annotated[
        bool,
        typer.Option(
            " /--undirected", help="The two ends are alike.", rich_help_panel="Columns", show_default=False
        ),
    ] = True

    @property
    def has_pairs(self) -> bool:
        if self.sender is None and not self.directed:
            raise InputError("--undirected needs --sender and --receiver")
        return self.sender is not None


@dataclass(frozen=True)
class ModelOptions:
    depth: Annotated[int | None, _model("Levels of a nested prior (default: 2).", "N")] = None
    excitation: Annotated[str, _model("Whom an event excites: its user, or all.", "user|shared")] = "user"
    membership: Annotated[str | None, _model("With --sender, what has a community.", "node|event")] = None

    def build(self, prior: str, pairs: bool) -> "Model":
        if pairs and self.excitation != "user":
            raise InputError("--excitation is for users; with --sender, an event excites its own pair")
        if pairs:
            return bnphawkes.InteractionHawkes(find_prior(prior, self.depth), membership=self.membership)
        if self.membership is not None:
            raise InputError("--membership needs --sender and --receiver")
        return bnphawkes.HawkesMixture(find_prior(prior, self.depth), excitation=self.excitation)

    def build_each(self, priors: list[str], pairs: bool) -> dict[str, "Model"]:
        """Here `depth` is only for the nested priors, so that they can be compared with flat ones."""
        nested = [name for name in priors if name.lower().startswith("nested") and ":" not in name]
        if self.depth is not None and not nested:
            raise InputError("--depth is for nested-crp and nested-crf, and --priors has neither")
        return {
            name: (self if name in nested else replace(self, depth=None)).build(name, pairs)
            for name in priors
        }


@dataclass(frozen=True)
class FitOptions:
    """The arguments of `fit`. Those left out keep its defaults."""

    seed: Seed = 0
    particles: Annotated[int | None, _sampler("Particles in each chain.", "N")] = None
    chains: Annotated[int | None, _sampler("Independent runs, in parallel.", "N")] = None
    draws: Annotated[int | None, _sampler("Draws kept from each chain.", "N")] = None
    moves: Annotated[bool | None, _sampler("Without moves, run the bare filter.")] = None
    backend: Annotated[str | None, _sampler("pyro runs the slow reference.", "numba|pyro")] = None
    progress: Annotated[bool | None, _sampler("Show a bar (default: in a terminal).")] = None
    workers: Annotated[int | None, _sampler("Chains at once (default: one a core).", "N")] = None
    scheduler: Annotated[str | None, _sampler("Run on this Dask cluster.", "ADDRESS")] = None
    checkpoint: Annotated[Path | None, _sampler("Keep it here, not for a while in --out.", "FILE")] = None

    def checkpoint_in(self, folder: Path) -> Path | None:
        """Where the command keeps a checkpoint of its own, if it does."""
        return folder / CHECKPOINT if self.checkpoint is None and self.backend != "pyro" else None

    def given(self, own_checkpoint: Path | None) -> dict[str, Any]:
        values = asdict(self) | {"checkpoint": self.checkpoint or own_checkpoint}
        return {name: value for name, value in values.items() if value is not None}


@app.command()
@grouped
def fit(
    file: File,
    out: Out,
    reading: PairReadOptions,
    *,
    prior: Annotated[str, _model(f"{CHOICES}.", "NAME")] = "crp",
    model: ModelOptions,
    fitting: FitOptions,
) -> None:
    """Find the patterns or the communities in a file, and write them with plots and a report."""
    from bnphawkes.cli import communities, results
    from bnphawkes.core.exporting import output_folder

    output: Any = communities if reading.has_pairs else results
    with tracebacks_from(code := files_of([prior])):
        built, events = model.build(prior, reading.has_pairs), reading.read(file)
        with_features = isinstance(built.prior, bnphawkes.priors.FeaturePrior)
        files = (*output.FIT_FILES, *[results.FEATURES_FILE] * with_features)
        folder = output_folder(out, files, [file, *code])
        own = fitting.checkpoint_in(folder)
        with resumable([own] if own else []):
            post = bnphawkes.fit(built, events, **fitting.given(own))
            warnings = output.write_fit(
                post, folder, f"{'Communities' if reading.has_pairs else 'Patterns'} in {file.name}"
            )
            if with_features:
                results.write_features(post, folder)
    (results.show_features if with_features else output.show_patterns)(post)
    results.show_warnings(warnings)
    results.show_files(folder, files)


@app.command()
@grouped
def compare(
    file: File,
    reading: PairReadOptions,
    *,
    out: Out = Path("bnphawkes-compare"),
    priors: Annotated[str, _model(f"Any of {CHOICES}.", "NAME,NAME")] = "crp,vanishing",
    holdout: Annotated[float, _model("The share of events or sequences to predict.", "SHARE")] = 0.2,
    model: ModelOptions,
    fitting: FitOptions,
) -> None:
    """Rank priors by how well they predict the later part of a file."""
    from bnphawkes.cli import communities, results
    from bnphawkes.comparison import numbered, run_comparison
    from bnphawkes.core.exporting import output_folder

    names = [name.strip() for name in priors.split(",")]
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError(
            f"--priors needs two or more different priors, such as crp,vanishing, not {priors!r}"
        )
    output: Any = communities if reading.has_pairs else results
    with tracebacks_from(code := files_of(names)):
        models = model.build_each(names, reading.has_pairs)
        events = reading.read(file)
        folder = output_folder(out, output.COMPARISON_FILES, [file, *code])
        own = None if fitting.scheduler else fitting.checkpoint_in(folder)
        with resumable(numbered(own, len(models)) if own else []):
            comparison = run_comparison(models, events, holdout=holdout, **fitting.given(own))
            results.write_comparison(
                comparison, folder, output.COMPARISON_FILES, f"Priors compared on {file.name}"
            )
    results.show_comparison(comparison)
    results.show_files(folder, output.COMPARISON_FILES)


@app.command()
def demo(out: Out = Path("bnphawkes-demo"), seed: Seed = 0) -> None:
    """Fit a simulated stream, where a dormant pattern returns under the CRP but not if patterns vanish."""
    from bnphawkes.cli.demo import run_demo

    run_demo(out, seed)
