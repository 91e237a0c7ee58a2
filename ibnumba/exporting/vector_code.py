"""Encoders of vectors, as C and as a table of their sites."""

from collections.abc import Iterator

from ibnumba.exporting.literals import count_type, in_flash
from ibnumba.exporting.rules import Encoder
from ibnumba.scenarios.predictability.distortion import coordinates
from ibnumba.scenarios.predictability.sites import VectorQuantizer

TURNING = """\
%(axes)s
    double turned[%(dimensions)d] = {0};
    for (int from = 0; from < %(dimensions)d; from++)
        for (int to = 0; to < %(dimensions)d; to++) {
            ${NAME}_READ(entry, axes[from * %(dimensions)d + to]);
            turned[to] += reading[from] * entry;
        }
"""

NEAREST = """\
/* The label of the nearest site; -1 if a coordinate is not finite. A complex number is two, the real part first. */
static inline int ${name}_encode_%(sensor)d(const double reading[%(dimensions)d])
{
%(tables)s
    double entry, least = DBL_MAX;
    int index = -1;
%(turning)s    for (uint32_t site = 0; site < %(count)d; site++) {
        double distance;
        ${NAME}_READ(distance, offsets[site]);
        for (int axis = 0; axis < %(dimensions)d; axis++) {
            ${NAME}_READ(entry, sites[site * %(dimensions)d + axis]);
            distance += (%(point)s[axis] - entry) * (%(point)s[axis] - entry);
        }
        if (distance < least) {
            %(label)s label;
            ${NAME}_READ(label, labels[site]);
            least = distance;
            index = (int)label;
        }
    }
    return index;
}
"""


def vector_encoder(sensor: int, rule: VectorQuantizer) -> str:
    sites, label = rule._turned(coordinates(rule.sites)), count_type(rule.levels - 1)
    tables = ("double", "sites", sites), ("double", "offsets", rule.offsets), (label, "labels", rule.labels)
    fields = {"sensor": sensor, "count": len(sites), "dimensions": sites.shape[1], "label": label}
    turning = "" if rule.axes is None else TURNING % (fields | {"axes": in_flash("double", "axes", rule.axes)})
    fields |= {"tables": "\n".join(in_flash(*table) for table in tables), "point": "turned" if turning else "reading"}
    return NEAREST % (fields | {"turning": turning})


def site_rows(encoders: list[Encoder]) -> Iterator[list[object]]:
    rules = {encoder.name: encoder.vectors for encoder in encoders if encoder.vectors}
    width = max(coordinates(rule.sites).shape[1] for rule in rules.values())
    yield ["sensor", "index", "offset", *(f"value_{axis}" for axis in range(width))]
    for name, rule in rules.items():
        rows = list(zip(rule.labels.tolist(), rule.offsets.tolist(), coordinates(rule.sites).tolist(), strict=True))
        rows += [] if rule.axes is None else [(None, None, row) for row in rule.axes.tolist()]
        yield from ([name, index, offset, *values, *[None] * (width - len(values))] for index, offset, values in rows)
