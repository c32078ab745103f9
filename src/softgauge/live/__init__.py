"""The live service: plant links, the store, lab results and upkeep. Start at `service.py` or `desk.py`."""
