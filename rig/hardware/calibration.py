"""A valve's calibration: a straight line of volume against open time, stored by the rig file."""

from datetime import date
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from rig.files.yaml_file import read_yaml
from rig.units import Duration, Flow, Volume


class Calibration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    date: date
    flow: Flow
    dead_time: Duration  # open time that gives nothing
    smallest: Volume  # of the drops that were weighed
    largest: Volume

    @property
    def volumes(self) -> tuple[float, float]:
        """The volumes that the line can be trusted for."""
        return self.smallest / 2, self.largest * 2

    @property
    def dead_seconds(self) -> float:
        return self.dead_time


def calibration_path(rig_file: Path, box: str, valve: str) -> Path:
    return rig_file.parent / "calibrations" / f"{rig_file.stem}.{box}.{valve}.yaml"


def stored_calibration(rig_file: Path, box: str, valve: str) -> Calibration | None:
    path = calibration_path(rig_file, box, valve)
    return read_yaml(path, Calibration) if path.is_file() else None
