"""What a problem is made of: sources, channels, sensors and quantizers."""
