"""RFID readers that use the Low Level Reader Protocol (LLRP)."""
