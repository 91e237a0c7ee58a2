"""The look that sweeps, profiles and figures share."""

# Okabe and Ito's palette, which stays distinct under every kind of colour blindness.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK = COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000",
)  # fmt: skip
MARKERS = "os^Dv<>"
DASHES = ("-", "--", ":", "-.")

UNITS = dict.fromkeys(
    (
        "relevance",
        "relevance_high",
        "rate",
        "rate_achieved",
        "entropy",
        "capacity",
        "total_capacity",
        "budget",
        "bit_information",
    ),
    "bit",
)
LABELS = {"snr_db": "SNR (dB)", "snr1_db": "SNR of agent 1 (dB)", "snr2_db": "SNR of agent 2 (dB)"}


def label_of(column: str) -> str:
    """An axis label, with its unit."""
    words = column.replace("_", " ")
    return LABELS.get(column, f"{words} ({UNITS[column]})" if column in UNITS else words)
