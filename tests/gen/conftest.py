import sys

from support.mpis import ROOT

sys.path.insert(0, str(ROOT / "gen"))
