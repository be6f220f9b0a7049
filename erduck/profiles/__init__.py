"""Tables as evidence: cleaned values, aligned columns and distinct records."""

from erduck.profiles.preparation import prepare
from erduck.profiles.stacking import stack
from erduck.profiles.task import Field, Ignored, Task

__all__ = ["Field", "Ignored", "Task", "prepare", "stack"]
