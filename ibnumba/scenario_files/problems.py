"""The problem that a scenario's tables describe. Each kind is named after the parameter that its drivers start with."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import ibnumba as ib
from ibnumba.scenario_files.keys import arguments, call, check_keys, keys_of, nearest_key, one_of
from ibnumba.scenario_files.reading import Settings
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.checks import located
from ibnumba.scenarios.models.channel import checked_gain
from ibnumba.scenarios.models.network import MAX_SENSORS

FAMILIES = ("ask", "psk", "qam", "gaussian")
SOURCE_KEYS = [*FAMILIES, *keys_of(ib.Source), "imaginary"]
CHANNEL_KEYS = keys_of(ib.Channel.awgn, ib.Channel.additive, ib.Channel, without=["source"])
SENSOR_KEYS = ["count", *keys_of(ib.Sensor, without=["channel"]), *CHANNEL_KEYS]
NETWORK_KEYS = keys_of(ib.Network, without=["source", "sensors", "side"])
# The tables that add a hidden condition, in the order in which they are applied.
CONDITIONS: dict[str, Callable[..., Any]] = {
    "fading": ib.Network.with_fading,
    "interferer": ib.Network.with_interferer,
    "common_noise": ib.Network.with_common_noise,
    "unknown_snr": ib.Network.with_unknown_snr,
}
NETWORK_TABLES = {name: keys_of(build, without=["source"]) for name, build in CONDITIONS.items()}
NETWORK_TABLES["interferer"] += SOURCE_KEYS
NETWORK_TABLES |= {"side": CHANNEL_KEYS, "source": SOURCE_KEYS, "sensors": SENSOR_KEYS}
# The ways to build a pair, by the key that tells them apart.
PAIRS: dict[str, Callable[..., Any]] = {
    "snr1_db": ib.AgentPair.gaussian,
    "pmf": ib.AgentPair,
    "x": ib.AgentPair.from_samples,
}
TEAMS: dict[str, Callable[..., Any]] = {"pmf": ib.AgentTeam, "x": ib.AgentTeam.from_samples}
AGENT_TABLES = {"pair": keys_of(*PAIRS.values()), "team": keys_of(*TEAMS.values())}
AGENT_TABLES |= {"source": SOURCE_KEYS, "agents": ["count", *CHANNEL_KEYS]}
REPEATED = ("sensors", "agents")


class Problem(NamedTuple):
    """A kind of problem.

    Attributes:
        build: gives the driver's arguments from the settings.
        keys, tables: what the settings may hold for it, at the top and in each table.
        start: the part of a saved design that its drivers take as `init`.
    """

    build: Callable[[Settings], Settings]
    keys: list[str]
    tables: dict[str, list[str]]
    start: str


def tables_in(settings: Settings, name: str) -> Iterator[tuple[str, Settings]]:
    """Each table of this name, with its place for messages. Only sensors and agents may have several."""
    found = settings.get(name)
    if isinstance(found, dict):
        yield f"[{name}]", found
    elif name in REPEATED and isinstance(found, list) and found and all(isinstance(each, dict) for each in found):
        yield from ((f"[[{name}]] table {number}", table) for number, table in enumerate(found, 1))
    else:
        header = f"[[{name}]]" if name in REPEATED else f"[{name}]"
        raise ValueError(f"add a table headed {header}" if found is None else f"{name} must be a table, {header}")


def _built(settings: Settings, name: str, build: Callable[..., Any], *given: Any) -> Any:
    ((where, table),) = tables_in(settings, name)
    with located(where):
        return build(table, *given)


def _only(table: Settings, keys: list[str], reason: str) -> None:
    check_keys(table, keys, dict.fromkeys(table, f"has no effect with {reason}; remove one of the two"))


def _source(table: Settings) -> Any:
    kind = one_of(table, [*FAMILIES, "pmf"])
    if kind != "pmf":
        _only(table, [kind], kind)
        with located(kind):
            family = getattr(ib.Source, kind)
            return family() if kind == "gaussian" and table[kind] is True else family(table[kind])
    names = table.get("names", [])
    if not isinstance(names, list) or not all(isinstance(name, str | int | float) for name in names):
        raise ValueError("names must be a list of texts or numbers")
    if "imaginary" not in table:
        return call(ib.Source, table)
    imaginary = checks.finite_array("imaginary", table["imaginary"], ndim=1)
    real = checks.finite_array("points", table.get("points", []), ndim=1)
    if real.shape != imaginary.shape:
        raise ValueError("imaginary must have one entry for each of the points")
    return call(ib.Source, table, points=real + 1j * imaginary)


def _channel(table: Settings, source: ib.Source) -> Any:
    table = _with_complex({key: value for key, value in table.items() if key in CHANNEL_KEYS})
    if "edges" in table:
        _only(table, [key for key in CHANNEL_KEYS if key != "bins"], "edges")
    if "pmf" in table:
        _only(table, keys_of(ib.Channel), "pmf")
        return call(ib.Channel, table)
    if "noise" in table:
        with located("noise"):
            laws = table["noise"] if isinstance(table["noise"], list) else [table["noise"]]
            variance = _noise_variance(table["snr_db"], source, table.get("gain", 1)) if "snr_db" in table else None
            noise = [_law(law, variance) for law in laws]
        return call(ib.Channel.additive, table, source=source, noise=noise)
    one_of(table, ["snr_db", "noise", "pmf"])
    return call(ib.Channel.awgn, table, source=source)


def _noise_variance(snr_db: Any, source: ib.Source, gain: Any) -> float:
    """On each part of the reading."""
    parts = 1 + (np.iscomplexobj(np.asarray(source.points)) or np.iscomplexobj(checked_gain("gain", gain)))
    return float(source.variance / 10 ** (checks.number("snr_db", snr_db, low=-300, high=300) / 10) / parts)


def _law(table: Any, wanted_variance: float | None = None) -> Any:
    """A SciPy law by name, scaled to a variance if one is wanted."""
    from scipy import stats

    if not isinstance(table, dict) or "law" not in table:
        raise ValueError('give a table such as { law = "laplace", scale = 0.3 }')
    laws = {name: law for name, law in vars(stats).items() if isinstance(law, stats.rv_continuous | stats.rv_discrete)}
    name = str(table["law"])
    if name not in laws:
        nearest = "norm" if name.lower() in ("gauss", "gaussian") else nearest_key(name, laws) or "laplace"
        raise ValueError(f"law must be a distribution of scipy.stats, such as {nearest!r}, not {name!r}")
    law = laws[name]
    shapes = (law.shapes or "").replace(",", " ").split()
    check_keys(table, ["law", *shapes, "loc", *["scale"] * (is_scaled := isinstance(law, stats.rv_continuous))])
    if missing := [shape for shape in shapes if shape not in table]:
        raise ValueError(f"the key {missing[0]!r} is missing")
    given = {key: checks.number(key, value) for key, value in table.items() if key != "law"}
    if np.isnan(law(**given).support()).any():
        raise ValueError(f"scipy.stats.{law.name} does not allow {given}")
    if wanted_variance is not None:
        if "scale" in given or not is_scaled or not 0 < (variance := float(law(**given).var())) < math.inf:
            raise ValueError(
                "snr_db sets the scale, so it needs a continuous law of finite variance and no scale; remove one"
            )
        given["scale"] = math.sqrt(wanted_variance / variance)
    return law(**given)


def _network(settings: Settings) -> Settings:
    source, sensors = _built(settings, "source", _source), list[ib.Sensor]()
    for where, table in tables_in(settings, "sensors"):
        with located(where):
            count = checks.count("count", table.get("count", 1), low=0, high=MAX_SENSORS - len(sensors))
            channel = _channel(table, source)
            sensor = call(ib.Sensor, table, channel=channel)
            if sensor.name is None or count == 1:
                sensors += [sensor] * count
            else:
                sensors += [call(ib.Sensor, table, channel=channel, name=f"{sensor.name} {m}") for m in range(count)]
    side = _built(settings, "side", _channel, source) if "side" in settings else None
    network = call(ib.Network, settings, source=source, sensors=sensors, side=side)
    for name in filter(settings.__contains__, CONDITIONS):
        network = _built(settings, name, _with_condition, name, network)
    return {"network": network}


def _with_condition(table: Settings, name: str, network: ib.Network) -> Any:
    given = {key: _law(value) for key, value in table.items() if isinstance(value, dict) and "law" in value}
    if name == "interferer":
        given["source"] = _source({key: value for key, value in table.items() if key in SOURCE_KEYS})
    return CONDITIONS[name](network, **arguments(CONDITIONS[name], _with_complex(table), **given))


def _with_complex(table: Settings) -> Settings:
    """TOML has no complex numbers, so gains and edges may be written as {real = ..., imaginary = ...}."""
    found = dict(table)
    for key, value in table.items():
        if isinstance(value, dict) and value.keys() == {"real", "imaginary"}:
            real, imaginary = (checks.finite_array(key, value[part], ndim=(0, 1)) for part in ("real", "imaginary"))
            if real.shape != imaginary.shape:
                raise ValueError(f"{key} must have as many real parts as imaginary ones")
            found[key] = (real + 1j * imaginary).tolist()
    return found


def _joint_table(settings: Settings) -> Settings:
    if one_of(settings, ["p_xy", "source"]) == "p_xy":
        one_of(settings, ["p_xy", "channel"])
        return {}
    one_of(settings, ["source", "edges"])
    source = _built(settings, "source", _source)
    cost = {"distortion": _cost(settings["distortion"], source)} if "distortion" in settings else {}
    if cost and "channel" not in settings:
        return {"p_xy": source.pmf, **cost}
    channel = _built(settings, "channel", _channel, source)
    if len(channel.pmf) != source.states:
        raise ValueError(f"[channel]: pmf has {len(channel.pmf)} rows; give one for each of the {source.states} states")
    return {"p_xy": source.pmf[:, None] * channel.pmf, "edges": channel.edges, **cost}


def _cost(distortion: Any, source: ib.Source) -> Any:
    """A matrix as it is; by name, the cost of reconstructing each state as each of the states."""
    if not isinstance(distortion, str):
        return distortion
    checks.table_size("distortion", source.states**2)
    if checks.choice("distortion", distortion, ("hamming", "squared")) == "hamming":
        return 1 - np.eye(source.states)
    if source.points is None:
        raise ValueError("distortion = 'squared' needs the source's points")
    return sum(np.abs(np.subtract.outer(axis, axis)) ** 2 for axis in source.points.reshape(source.states, -1).T)


def _by_key(table: Settings, ways: dict[str, Callable[..., Any]]) -> Any:
    kind = one_of(table, ways)
    _only(table, keys_of(ways[kind]), kind)
    return call(ways[kind], table)


def _agents(settings: Settings) -> Settings:
    kind = one_of(settings, ["pair", "team", "agents"])
    if kind != "agents":
        _only(settings, [key for key in settings if key not in ("source", "distortion")], f"[{kind}]")
        return {"pair": _built(settings, kind, _by_key, PAIRS if kind == "pair" else TEAMS)}
    source, channels = _built(settings, "source", _source), list[ib.Channel]()
    for where, table in tables_in(settings, "agents"):
        with located(where):
            count = checks.count("count", table.get("count", 1), low=0, high=MAX_SENSORS - len(channels))
            channels += [_channel(table, source)] * count
    return {"pair": call(ib.AgentTeam.from_channels, settings, source=source, channels=channels)}


def _points(settings: Settings) -> Settings:
    is_plain = one_of(settings, ["source", "samples"]) == "samples"
    return {"source": settings["samples"] if is_plain else _built(settings, "source", _source)}


PROBLEMS = {
    "network": Problem(_network, NETWORK_KEYS, NETWORK_TABLES, "quantizers"),
    "p_xy": Problem(_joint_table, ["p_xy"], {"source": SOURCE_KEYS, "channel": CHANNEL_KEYS}, "quantizer"),
    "states": Problem(lambda settings: {}, ["states"], {}, "quantizers"),
    "pair": Problem(_agents, ["distortion"], AGENT_TABLES, "encoder"),
    "source": Problem(_points, ["samples"], {"source": SOURCE_KEYS}, "codebook"),
}
