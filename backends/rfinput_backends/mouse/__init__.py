"""An ordinary mouse or touchpad as a sensor."""
