"""The compiler wrapper: it stands in for every compiler, adds debug flags, and records what each command read.

It starts once per compile, so it imports only the standard library, `devenv.files`, `devenv.languages` and
`devenv.inputs`, and it does not log.
"""
