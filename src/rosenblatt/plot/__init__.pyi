from .._classroom.pictures.animation import animate as animate
from .._proofs.picture import separability as separability
from ._boundary import boundary as boundary
from ._evaluation import calibration as calibration
from ._evaluation import confusion as confusion
from ._evaluation import precision_recall as precision_recall
from ._evaluation import roc as roc
from ._history import history as history
