"""What every solver shares: errors, validation, the driver, compilation and threads."""
