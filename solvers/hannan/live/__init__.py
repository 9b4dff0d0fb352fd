"""What live learners share: pending decisions, late rewards, the ledger and snapshots."""
