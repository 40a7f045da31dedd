"""The colour of a glowing body, as the Blackbody node gives it."""
import numpy as np

from .units import Array

COLDEST, HOTTEST = 800, 12000  # Cycles clamps to these kelvins.
# Krystek's fit of the Planckian locus in CIE 1960 UCS has these numerators and denominators.
U_FIT = (1.28641212e-7, 1.54118254e-4, 0.860117757), (7.08145163e-7, 8.42420235e-4, 1)
V_FIT = (4.20481691e-8, 4.22806245e-5, 0.317398726), (1.61456053e-7, -2.89741816e-5, 1)
XYZ_TO_REC709 = np.array([(3.24097, -1.53738, -0.49861), (-0.96924, 1.87597, 0.04156),
                          (0.05563, -0.20398, 1.05697)])


def blackbody_color(kelvins: float) -> Array:
    """Linear Rec.709 of luminance 1, with what lies outside the gamut cut off."""
    kelvins = min(max(kelvins, COLDEST), HOTTEST)
    u, v = (np.polyval(above, kelvins) / np.polyval(below, kelvins) for above, below in (U_FIT, V_FIT))
    color: Array = (XYZ_TO_REC709 @ np.array([3 * u, 2 * v, 4 - u - 10 * v]) / (2 * v)).clip(0)
    return color
