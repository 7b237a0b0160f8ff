"""Fitting one nose by one method: projection, unknown test, amounts and confidence."""
