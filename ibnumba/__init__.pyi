from .loading import load as load
from .scenarios.models.channel import Channel as Channel
from .scenarios.models.quantizer import Quantizer as Quantizer
from .scenarios.models.source import Source as Source
