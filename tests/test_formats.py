"""Files that were saved in each version of the format still open, and give what they gave."""

import json
from pathlib import Path

import numpy as np
import pytest
from fixtures.make import results

import bnphawkes as bh
from bnphawkes.core.saving import VERSION, read_archive, write_archive

FIXTURES = Path(__file__).with_name("fixtures")
RECORDED = {
    f"format-{version}/{name}": expected
    for version in range(1, VERSION + 1)
    for name, expected in json.loads((FIXTURES / f"format-{version}/results.json").read_text()).items()
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_saved_file_gives_its_recorded_results(name):
    found = results(FIXTURES / name)
    for key, expected in RECORDED[name].items():
        assert found[key] == pytest.approx(expected, rel=1e-4), key


def test_a_field_with_a_default_may_be_missing_from_an_older_file(tmp_path):
    meta, arrays = read_archive(FIXTURES / "format-1/activity.bnph", "posterior")
    del meta["runs"]["list"][0]["fields"]["state"]["fields"]["present"]
    write_archive(tmp_path / "older.bnph", "posterior", meta, arrays)
    post = bh.load(tmp_path / "older.bnph")
    assert post.runs[0].state.present is None
    assert np.array_equal(post.labels, RECORDED["format-1/activity.bnph"]["labels"])
