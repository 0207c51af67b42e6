"""Virtual devices in the Linux kernel, which every desktop treats as physical devices."""
