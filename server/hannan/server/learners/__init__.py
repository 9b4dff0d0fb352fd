"""Live learners, kept in the store."""

from hannan.server.learners.service import LearnerService

__all__ = ["LearnerService"]
