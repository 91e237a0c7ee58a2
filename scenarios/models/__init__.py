"""What a problem is made of: sources, channels, sensors, networks and quantizers. No solver stands behind them."""
