import tomllib

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenario_files.scenario import solve
from ibnumba.scenarios.core.storage import encode

ASK, PMF = ib.Source.ask(4), np.random.default_rng(0).dirichlet(np.ones(24)).reshape(2, 3, 2, 2)
CHANNELS = [ib.Channel.awgn(ASK, snr, bins=8) for snr in (15, 10, 10)]
X, *READINGS = np.random.default_rng(0).normal(size=(4, 80, 2)).cumsum(axis=0).tolist()
TOP = 'method = "pcq"\nlevels = 3\nweight = 0.1\n'
AGENTS = "[source]\nask = 4\n[[agents]]\nsnr_db = 15\nbins = 8\n[[agents]]\nsnr_db = 10\nbins = 8\ncount = 2"
PAIR = "[pair]\nsnr1_db = 10\nsnr2_db = 5\ncorrelation = 0.5"
FILES = {
    "channels": (
        f'distortion = "absolute"\n{AGENTS}',
        lambda: ib.AgentTeam.from_channels(ASK, CHANNELS, distortion="absolute"),
    ),
    "table": (f"[team]\npmf = {PMF.tolist()}", lambda: ib.AgentTeam(PMF)),
    "vectors": (f"[team]\nx = {X}\nreadings = {READINGS}", lambda: ib.AgentTeam.from_samples(X, READINGS)),
    "correlated": (PAIR, lambda: ib.AgentPair.gaussian(10, 5, correlation=0.5)),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_what_the_same_call_gives(name):
    text, agents = FILES[name]
    assert encode(solve(tomllib.loads(TOP + text))) == encode(ib.PCQ(agents(), 3).run(weight=0.1))


def test_lloyd_max_takes_weighted_samples():
    text = 'method = "lloyd-max"\nlevels = 2\nsamples = [0, 1, 10]\nweights = [3, 1, 1]'
    assert solve(tomllib.loads(text)).codebook.tolist() == pytest.approx([0.25, 10])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "pair, team, agents"),
        (f"{AGENTS}\n{PAIR}", "not pair and agents"),
        (f'distortion = "absolute"\n{PAIR}', "'distortion' has no effect"),
        (f"{AGENTS}\nlevel = 2", r"\[\[agents\]\] table 2"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        solve(tomllib.loads(TOP + text))
