"""What live learners share: pending decisions, the ledger and snapshots."""
