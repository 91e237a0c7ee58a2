"""Quantizer design for sensor networks and cooperating agents.

Names load on first use, from the stub beside this file, so that importing the package costs nothing.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
