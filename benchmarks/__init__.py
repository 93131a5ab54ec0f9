"""Speed measurements, and the server that they and the scale tests run on."""
