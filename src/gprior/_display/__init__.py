"""Tables, plots and the report. They take frames and plain values, never results."""
