"""The nine tasks, in the order of the assignment. A task's inputs are always right."""

from facerec.course.tasks.by_hand import ByHand
from facerec.course.tasks.components import DesignMatrixTask, PrincipalComponents, VarianceShare
from facerec.course.tasks.encoding import Decode, Denoise, Encode
from facerec.course.tasks.recognition import Accuracy, NearestNeighborTask

TASKS = (
    DesignMatrixTask(),
    PrincipalComponents(),
    Encode(),
    Decode(),
    VarianceShare(),
    NearestNeighborTask(),
    Accuracy(),
    Denoise(),
    ByHand(),
)
