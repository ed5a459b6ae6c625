from tests.export.conftest import export, failed_runs_stay_in_the_project, tool

__all__ = ["export", "failed_runs_stay_in_the_project", "tool"]
