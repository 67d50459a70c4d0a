"""The runner: a node starts one for each run of a job or notebook server, and it confines the work.

`run.py` has the course of a run. The runner itself is not confined, so it never opens a path in
the job's folders by following a link. `init.py` and `lab/` run inside the sandbox.
"""
