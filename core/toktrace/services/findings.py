"""The type of the doctor's findings, for the fronts. The public one adds how it shows itself."""

from toktrace.doctor.finding import Finding

__all__ = ["Finding"]
