from tinycuda._core import ufunc

__all__ = ["erf", "erfc", "erfinv", "expit", "gamma", "gammaln", "logit", "ndtr", "ndtri", "xlogy"]

erf: ufunc
erfc: ufunc
erfinv: ufunc
expit: ufunc
gamma: ufunc
gammaln: ufunc
logit: ufunc
ndtr: ufunc
ndtri: ufunc
xlogy: ufunc
