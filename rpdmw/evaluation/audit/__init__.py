"""Which method, if any, helps a user's own model on their own texts."""

from rpdmw.evaluation.audit.report import AuditReport
from rpdmw.evaluation.audit.run import audit

__all__ = ["AuditReport", "audit"]
