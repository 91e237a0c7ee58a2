"""The papers' figures. Each module is a script to copy and change: `compute` gives its table, `draw` its picture."""

FIGURES = {
    "ceo6": "relevance against sensors that share 2.5 bit",
    "ceo7": "relevance against sensors that share 4 bit",
    "ceo8": "relevance against the total capacity",
    "ceo9": "the design order of unequal sensors",
    "ceo10": "side information through its compression steps",
    "ceo11": "compressed side information, against sensors",
    "ceo12": "compressed side information, against SNR",
    "ceo13": "the loss from compressing side information",
    "joint": "independent, greedy, joint and central designs",
    "uplink": "a 16-QAM uplink through three fading radio units",
    "cooperation": "sensors in a chain, for several message sizes",
    "pcq3": "a quantizer without and with a weight on predictability",
    "pcq4": "distortion against predictability",
    "pcq_team": "two transmitters that must act alike",
}
