"""Plots and reports show what the posterior holds, whatever the text and however many the patterns."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib import dates

import bnphawkes as bh
from bnphawkes.core.figures import render
from bnphawkes.examples import town_posts
from bnphawkes.plots.timeline import activity

AWKWARD = ["$x^$", "<script>alert(1)</script>", "_hidden", "\x1b[2J\0", "東京"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def quick_fit(events, prior=None, **settings):
    return bh.fit(bh.HawkesMixture(prior, **settings), events, draws=4)


@pytest.fixture(scope="module")
def town():
    return quick_fit(town_posts(), excitation="shared")


@pytest.fixture(scope="module")
def awkward():
    names = np.tile(AWKWARD, 12)
    time = pd.date_range("2024-03-01", periods=60, freq="7h", tz="Asia/Tokyo")
    return quick_fit(
        bh.Events.from_arrays(time, user=names, category=names, text=names), bh.priors.NestedCRP()
    )


@pytest.fixture(scope="module")
def many():
    events = bh.Events.from_arrays(np.arange(600.0), user=np.arange(600))
    return quick_fit(events, bh.priors.Vanishing())


def svg_text(image):
    return " ".join(ElementTree.fromstring(image).itertext())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_timeline_has_a_band_for_each_pattern_on_an_axis_of_dates(town):
    ax = town.plot()
    labels = [label.get_text() for label in ax.get_yticklabels()]
    for label, (pattern, row) in zip(labels, town.patterns.iterrows(), strict=True):
        assert label.startswith(f"{pattern}: {row['top_words'].split(',')[0]}")
        assert label.endswith(f"({row['size']})")
    assert [f"{dates.num2date(edge):%Y-%m}" for edge in ax.get_xlim()] == ["2024-01", "2024-04"]


def test_a_coarse_clock_makes_no_stripes():
    post = quick_fit(bh.Events.from_arrays(np.repeat(np.arange(300.0), 2)), bh.priors.Vanishing())
    counts = activity(post, 3)[0].sum(axis=0)
    assert counts.sum() == 600
    assert len(set(counts[:-1])) == 1


def test_a_kernel_levels_off_at_its_branching_ratio(town):
    ends = [line.get_ydata()[-1] for line in town.plot_kernels(top=3).lines]
    assert ends == pytest.approx(town.patterns["branching_ratio"].head(3).tolist(), rel=1e-3)


def test_each_users_bar_is_whole(town):
    bars = town.plot_user_shares(users=5, top=2).containers
    assert np.sum([part.datavalues for part in bars], axis=0) == pytest.approx(np.ones(5))


def test_the_vanishing_plot_draws_each_return_curve(town):
    curves, *timelines = bh.plots.vanishing({"$x^$": town, "_b": town})
    assert len(timelines) == 2
    assert np.array_equal(curves.lines[1].get_ydata(), town.return_curve()["probability"])
    assert [text.get_text() for text in curves.get_legend().get_texts()] == ["$x^$", "_b"]
    assert "$x^$" in svg_text(render(curves, "svg"))


def test_the_q_q_plot_reaches_the_longest_gap(town):
    expected, found = town.plot_residuals().lines[-1].get_data()
    gaps = town.residuals().values
    assert found.max() == gaps.max()
    assert expected.max() == pytest.approx(-np.log(1 - 0.5 ** (1 / len(gaps))))


def test_a_forecast_goes_on_from_the_events_seen(town):
    forecast = town.forecast("7D", samples=20, keep=3)
    observed, *continuations = town.plot_forecast(forecast).lines[:4]
    assert observed.get_ydata()[-1] == len(town.events)
    assert [line.get_ydata()[-1] - len(town.events) for line in continuations] == forecast.counts[:3].tolist()


@pytest.mark.parametrize("plot", ["plot_timeline", "plot_kernels", "plot_tree", "plot_user_shares"])
def test_plots_keep_text_literal_and_stay_small(plot, awkward, many):
    assert "$x^$" in svg_text(render(getattr(awkward, plot)(), "svg"))
    assert len(many.patterns) == 600
    assert getattr(many, plot)().figure.get_figheight() < 9
    given = plt.subplots()[1]
    assert getattr(awkward, plot)(ax=given) is given
    with pytest.raises(bh.InputError, match="top must be"):
        getattr(awkward, plot)(top=0)


def test_a_report_is_one_file_in_which_text_stays_text(awkward, tmp_path):
    awkward.report(tmp_path / "report.html", title=AWKWARD[1])
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    assert page.text.count(AWKWARD[1]) > 2
    assert all(link.startswith(("#", "data:")) for link in page.links)
    images = [base64.b64decode(link.partition(",")[2]) for link in page.links if link.startswith("data:")]
    assert len(images) >= 4
    assert all(map(svg_text, images))
    assert not plt.get_fignums()


def test_a_report_lists_the_largest_patterns_and_says_so(many, tmp_path):
    many.report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.tags.count("svg") == 500
    assert "500 largest of 600" in page.text
