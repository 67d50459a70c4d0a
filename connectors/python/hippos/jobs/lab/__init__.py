"""JupyterLab as it runs inside a sandbox, on a copy of the project's Notebooks folder."""
