"""The demos' plants. All that they give is simulated."""
