"""Tells whether a block keeps to its own folder and clusters, without running it.

This guards against an example that should have been listed in not_run.py. It is no sandbox.
"""

import re

from shell_commands import commands_in

PROGRAMS = {
    *("hh", "scripts/hh", "python", "python3", "scripts/python", "build/examples/driver_example"),
    *("cd", "echo", "export", "for", "printf", "unset"),
    *("base64", "cat", "curl", "cut", "grep", "gzip", "head", "jq", "ls", "mkdir", "openssl"),
    "psql",
    *("sed", "sha256sum", "sort", "tail", "wc"),
}
# A local cluster's ports are random, so no address that is written out can be its own.
ADDRESS = re.compile(r"\w+://[\w\[][^\s'\"]*|\b[a-z][\w.-]*:\d{2,5}\b|\b(?:\d+\.){3}\d+:\d+")
OUTSIDE = re.compile(r"(?:\w+=)?(?:/(?!dev/)|~|\.\./|\$\{?HOME\b)")


def reasons_not_to_run(block):
    reasons = [f"it names the address {address}" for address in ADDRESS.findall(block.code)]
    functions = re.findall(r"(\w+)\(\) \{", block.code)
    for command in commands_in(block.code) if block.language == "sh" else ():
        program, *arguments = command.words or [None]
        if program and program not in (*PROGRAMS, *functions):
            reasons.append(f"it runs {program}")
        if program and "python" in program and "-m" in arguments:
            reasons.append("it runs a Python module")
        if program == "curl" and not any(word.startswith("$") for word in arguments):
            reasons.append("curl does not take its URL from the cluster")
        if program == "psql" and not arguments[0].startswith("$"):
            reasons.append("psql does not take its URL from the cluster")
        reasons += [f"it uses {w}" for w in arguments + command.others if OUTSIDE.match(w)]
    return reasons
