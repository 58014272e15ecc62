"""What every layer shares: errors, settings and the shapes of data passed between layers."""
