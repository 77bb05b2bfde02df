"""The tests of SciPy that may fail with our functions, and why. Messages differ everywhere, and are not compared."""

import re

SATURATION = "integers saturate, where SciPy's wrap around"
ROUNDING = "integers are rounded once and to the nearest, where SciPy truncates after each pass"

REASONS = {
    r"test_(prewitt|sobel)0[123]\[.*uint": SATURATION,
    r"test_(method|rank3_\w+)\[.*int8": SATURATION,
    r"test_generic_laplace01\[.*int": ROUNDING,
    r"test_gaussian_(laplace|gradient_magnitude)0[12]\[.*int": ROUNDING,
    r"test_uniform_filter1d_roundoff_errors": ROUNDING,
    r"test_gauss03": "float32 is summed in float32",
    r"test_multiple_modes_sequentially": "passes go from the fastest axis up, which changes the last bit",
    r"test_complex_fir_dlti": "it expects the last bit of SciPy's own upfirdn",
    r"test_gaussian_filter_float16": "float16 is served, and no error",
    r"test_fft_nan": "a NaN reaches only its own footprint, so there is nothing to warn of",
    r"test_convolve_longdtype_input": "long double is not supported",
}


def reason_for(test):
    return next((reason for pattern, reason in REASONS.items() if re.match(pattern, test)), None)
