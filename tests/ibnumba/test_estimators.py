import doctest
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from ibnumba import estimators
from ibnumba.estimators import LearnedClassifier, LearnedQuantizer


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [LearnedClassifier, LearnedQuantizer])
def test_the_estimator_protocol(kind):
    check_estimator(kind(effort=0.05))


def test_a_grid_search_over_a_pipeline_prefers_more_levels():
    readings = np.random.default_rng(0).uniform(size=(600, 2))
    pipeline = make_pipeline(LearnedQuantizer(effort=0.2), LogisticRegression())
    search = GridSearchCV(pipeline, {"learnedquantizer__levels": [2, 8]}, cv=2).fit(readings, readings.sum(axis=1) > 1)
    assert search.best_params_ == {"learnedquantizer__levels": 8} and search.best_score_ > 0.9


def test_wine_from_four_bits():
    readings, classes = load_wine(return_X_y=True, as_frame=True)
    model = LearnedClassifier(total_bits=4).fit(readings[::2], classes[::2])
    assert model.score(readings[1::2], classes[1::2]) > 0.85 and model.design_.total_bits <= 4


def test_frames_keep_their_text_and_names():
    frame = pd.DataFrame({"door": ["open", "shut", None] * 30, "lux": np.arange(90.0) % 7})
    quantizer = LearnedQuantizer().set_output(transform="pandas").fit(frame, frame["door"] == "open")
    assert quantizer.transform(frame[:3])["door"].tolist() == [0, 1, -1]


def test_many_numbered_classes_are_not_taken_for_a_quantity():
    classes = np.arange(200) % 40
    assert LearnedClassifier(effort=0.1).fit(classes[:, None], classes).predict_proba([[3]]).shape == (1, 40)


def test_the_examples_run():
    failed, tried = doctest.testmod(estimators)
    assert tried and not failed


def test_scikit_learn_stays_optional():
    program = "import sys; sys.modules['sklearn'] = None; from ibnumba import *; import ibnumba.estimators"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert "ImportError: ibnumba.estimators needs scikit-learn" in done.stderr
