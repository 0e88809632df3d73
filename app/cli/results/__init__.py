"""Commands that decide, plan and report."""
