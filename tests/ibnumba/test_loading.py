"""Files in tests/saved were written with format version 1. They must open for good: add files, but change none."""

import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.scenarios.core import storage
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.core.results import Result

SAVED = Path(__file__).parents[1] / "saved"
FILES = sorted(SAVED.glob("*.json"))
ODD_VALUES = [None, True, -1, 0, 3, 10**30, 0.5, "", "Source", "load", [], [[0]], {}, {"kind": "float", "value": "nan"}]


def leaves(value, trail=()):
    """Each place in a JSON value, with what stands there if that is no container."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else None
    yield trail, value if children is None else type(value)
    for key, child in children or ():
        yield from leaves(child, (*trail, key))


def test_every_kind_has_a_file():
    public = [getattr(ib, name) for name in ib.__all__]
    kinds = [kind for kind in public if isinstance(kind, type) and issubclass(kind, Record)]
    assert {kind.__name__ for kind in kinds if issubclass(kind, Result)} <= {path.stem for path in FILES}
    texts = "".join(path.read_text() for path in FILES)
    saved_models = [ib.Source, ib.BinnedSource, ib.Channel, ib.Sensor, ib.Network, ib.Quantizer]
    assert all(f'"kind": "{kind.__name__}"' in texts for kind in saved_models)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_version_1_file_opens_whole_and_survives_saving(path, tmp_path):
    result = ib.load(path)
    assert type(result).__name__ == path.name.split(".")[0]
    assert result.plot(Figure().subplots()).has_data()
    result.save(tmp_path / "again.json")
    again = storage.encode(ib.load(tmp_path / "again.json"))
    assert dict(leaves(json.loads(path.read_text())["result"])).items() <= dict(leaves(again)).items()


def test_a_loaded_design_works_like_the_one_that_was_saved(tmp_path):
    rng = np.random.default_rng(0)
    states = rng.normal(size=300)
    readings = states[:, None] + rng.normal(size=(300, 2))
    design = ib.GreedyIB(ib.Network.from_samples(states, readings, capacity=[None, 0.3], names=["é", "\n"])).run()
    design.save(tmp_path / "d.json")
    loaded = ib.load(tmp_path / "d.json")
    assert (loaded.fuse(loaded.encode(readings)) == design.fuse(design.encode(readings))).all()
    assert loaded.score(states, readings).log_loss == design.score(states, readings).log_loss
    assert loaded.network.names == ("é", "\n") and not loaded.rates.flags.writeable


def test_layout_and_a_byte_order_mark_do_not_matter(tmp_path):
    document = json.loads((SAVED / "ScalarDesign.json").read_text())
    (tmp_path / "d.json").write_text(json.dumps(document, indent=2, sort_keys=True), "utf-8-sig", newline="\r\n")
    assert ib.load(tmp_path / "d.json").relevance == document["result"]["relevance"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: "", "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: "[1]", "not a saved design"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2.*upgrade"),
        (lambda text: text.replace('"version": 1', '"version": true'), "damaged"),
        (lambda text: text.replace('"relevance": 0', '"relevance": 1'), "changed since it was saved"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, change, message):
    (tmp_path / "d.json").write_text(change((SAVED / "ScalarDesign.json").read_text()))
    with pytest.raises(ValueError, match=rf"d\.json.*{message}"):
        ib.load(tmp_path / "d.json")


def test_no_changed_byte_changes_the_result(tmp_path):
    original, rng, refused = (SAVED / "NetworkDesign.json").read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(len(original), size=300):
        (tmp_path / "d.json").write_bytes(original[:place] + rng.bytes(1) + original[place + 1 :])
        try:
            loaded = ib.load(tmp_path / "d.json")
        except ValueError:
            refused += 1
        else:
            assert storage.encode(loaded) == storage.encode(ib.load(SAVED / "NetworkDesign.json"))
    assert refused > 280


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_wrong_contents_under_a_right_checksum_fail_cleanly(path, tmp_path):
    """As another program might write them. Whatever does load must be safe for the kernels, which check no bounds."""
    rng, refused = np.random.default_rng(0), 0
    trails = [trail for trail, _ in leaves(json.loads(path.read_text())["result"])]
    for _ in range(150):
        document = parent = json.loads(path.read_text())
        *steps, last = "result", *trails[rng.integers(len(trails))]
        for step in steps:
            parent = parent[step]
        parent[last] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        (tmp_path / "d.json").write_text(json.dumps(document | {"sha256": storage._checksum(document["result"])}))
        try:
            loaded = ib.load(tmp_path / "d.json")
        except ValueError as error:
            assert "d.json" in str(error)
            refused += 1
            continue
        if isinstance(loaded, ib.NetworkDesign):
            assert loaded.fuse(loaded.encode(np.zeros(len(loaded._names)))).sum() == pytest.approx(1)
    assert refused
