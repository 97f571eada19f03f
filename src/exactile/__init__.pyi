# The public names, and the module of each.
from . import ndimage as ndimage
from .acceleration.replacing import accelerate as accelerate
from .curves import Curve as Curve
from .curves import interp as interp
from .percentiles.comparisons import compare as compare
from .percentiles.explain.answers import definitions as definitions
from .percentiles.explain.answers import explain as explain
from .percentiles.functions import median as median
from .percentiles.functions import nanmedian as nanmedian
from .percentiles.functions import nanpercentile as nanpercentile
from .percentiles.functions import nanquantile as nanquantile
from .percentiles.functions import percentile as percentile
from .percentiles.functions import percentile_by as percentile_by
from .percentiles.functions import quantile as quantile
from .percentiles.groups import Groups as Groups
from .percentiles.inference.results import Comparison as Comparison
from .percentiles.inference.results import Interval as Interval
from .percentiles.rolling import Rolling as Rolling
from .percentiles.rolling import rolling as rolling
from .percentiles.statistics.bins import qcut as qcut
from .percentiles.statistics.interval import percentile_interval as percentile_interval
from .percentiles.statistics.iqr import iqr as iqr
from .percentiles.statistics.mad import mad as mad
from .percentiles.statistics.rank import percentile_rank as percentile_rank
from .percentiles.statistics.summary import summary as summary
from .percentiles.statistics.trimmed_mean import trimmed_mean as trimmed_mean
from .percentiles.statistics.winsorize import winsorize as winsorize
from .tables import describe as describe
from .tables.comparing import compare_files as compare_files
from .tables.investigating import why as why

__version__: str
