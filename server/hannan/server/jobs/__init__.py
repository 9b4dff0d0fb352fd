"""Computations that are kept in the store, so that they outlast their call and the server's process."""

from hannan.server.jobs.runner import Jobs
from hannan.server.jobs.services import job_services

__all__ = ["Jobs", "job_services"]
