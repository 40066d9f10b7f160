"""The generator's plots draw the data that they are given."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import ceg
from bnphawkes.core.figures import render
from ceg import plots

AWKWARD = "$x^$"
TRUTH = ceg.datasets.SelfExciting(horizon=30.0)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_sequences_have_a_tick_for_each_event_and_keep_text_as_text():
    events = ceg.Events.from_arrays(
        [3.0, 1.0, 2.0], sequence=[AWKWARD, AWKWARD, "b"], category=[AWKWARD, None, "_c"], start=0
    )
    ax = plots.sequences({"real": events})
    assert [[tick[0, 0] for tick in row.get_segments()] for row in ax.collections] == [[1.0, 3.0], [2.0]]
    assert f"real {AWKWARD}".encode() in render(ax, "svg")


def test_sequences_from_different_days_start_together():
    times = ["2024-01-01 00:00", "2024-01-01 12:00", "2024-03-01 00:00", "2024-03-01 06:00"]
    ax = plots.sequences(ceg.Events.from_arrays(times, sequence=[0, 0, 1, 1]))
    assert [row.get_segments()[-1][0, 0] for row in ax.collections] == [0.5, 0.25]


def test_curves_and_training_show_the_models_own_numbers():
    events = TRUTH.simulate(12, seed=0)
    model = ceg.fit(events, seed=0, epochs=2)
    panels = plots.curves(model, events, sequence=3, truth=TRUTH)
    for ax, curve in zip(panels, (model.intensity, model.density), strict=True):
        times, drawn = ax.lines[0].get_data()
        assert np.allclose(drawn, curve(events, times, sequence=3), rtol=1e-4)
    assert np.array_equal(plots.training(model).lines[1].get_ydata(), model.training_log["validation"])
    with pytest.raises(ceg.InputError, match="fitted with text="):
        plots.keyword_maps(model, events)


def test_a_keyword_is_shaded_where_it_is_used():
    rng = np.random.default_rng(0)
    points = rng.uniform(size=(80, 2))
    text = np.where(points[:, 0] < 0.3, "west", "elsewhere")
    points[5] = np.nan
    events = ceg.Events.from_arrays(
        rng.uniform(size=80), features=points, feature_names=[AWKWARD, "y"], text=text
    )
    model = ceg.fit(events, seed=0, epochs=1, marks=ceg.marks.Text(["west", "elsewhere"]))
    west, elsewhere = (ax.images[0].get_array() for ax in plots.keyword_maps(model, events)[0])
    assert west[:, :24].sum() > 0.95
    assert elsewhere[:, :16].sum() < 0.05
    assert AWKWARD.encode() in render(plots.places({AWKWARD: events, "none": events.take([])})[0], "svg")


def test_strips_show_images_in_order_of_time():
    images = np.arange(3.0)[:, None, None, None] * np.ones((4, 4, 3))
    ax = plots.image_strips(ceg.Events.from_arrays([3.0, 1.0, 2.0], features=images))
    assert [image.get_array().mean() for image in ax.images] == [0.5, 1.0, 0.0]


@pytest.mark.parametrize(
    ("plot", "message"), [(plots.places, "two features"), (plots.image_strips, "shaped")]
)
def test_a_plot_says_which_marks_it_needs(plot, message):
    with pytest.raises(ceg.InputError, match=message):
        plot(ceg.Events.from_arrays([1.0, 2.0]))
