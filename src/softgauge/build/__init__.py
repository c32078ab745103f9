"""From a recipe and a record to a validated sensor."""
