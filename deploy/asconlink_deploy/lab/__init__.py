"""A whole site on one machine.

`local` runs one as processes on loopback, for the demo, the experiments and the tests. `first_run` and `health` are
what the services of docker-compose.yml run besides the command itself. Their paths start at the working folder.
"""
