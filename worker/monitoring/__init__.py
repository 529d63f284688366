"""Prometheus series and health. The service reports on its thread; scrapes come on others."""

from worker.monitoring.monitor import Monitor

__all__ = ["Monitor"]
