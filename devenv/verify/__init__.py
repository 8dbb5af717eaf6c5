"""Runs checks under a debugger, and turns what it observes into verdicts, causes and reports."""
