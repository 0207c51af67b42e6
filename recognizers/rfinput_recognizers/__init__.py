"""Front ends and recognizers: samples in, gestures out. Independent of device protocols and of outputs."""
