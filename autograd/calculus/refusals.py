"""Errors for the NumPy, SciPy and pandas code that we leave out. Each names a way out."""

import re
import sys
import traceback
from types import FrameType

from autograd.support.authors import Author, author_of_code
from autograd.support.listening import TraceError, current_listener, is_tracing

LIBRARIES = {"numpy", "scipy", "pandas"}
OWN_OP = (
    "write it with the functions that docs/numpy.md lists, or give its derivative to "
    "autograd.primitive"
)
BARE_ARRAY = (
    "NumPy cannot see the Values in an array from np.array([...]), np.asarray or pandas: pass it "
    "through np.stack([*items]), and use an argument as it is"
)
WAYS_OUT = {
    "numpy.linalg": "linear algebra is left out, so write a small case with arithmetic and @, or "
    "use JAX or PyTorch",
    "scipy.linalg": "linear algebra is left out, so use JAX or PyTorch",
    "numpy.fft": "complex numbers are left out, so write the sums with np.cos and np.sin",
    "numpy.interp": "write each piece as a line, and choose among them with np.select",
    "numpy.ma": "mark what is missing with NaN and use np.nansum, or choose with np.where",
    "numpy.matrix": "use a plain array, and @ for its product",
    "numpy.lib.vectorize": "give it otypes=[object], or choose with np.where",
    "numpy.copyto": "an array of floats cannot hold them, so write x * np.ones(shape)",
    "scipy.optimize": "solve on plain numbers, from x.data, and then take one step of Newton's "
    "method from that solution with the Values",
    "scipy.stats": "write the formula with scipy.special, as in ndtr(x) for norm.cdf(x)",
    "scipy.special.logsumexp": "use np.logaddexp.reduce(x) or autograd.logsumexp(x)",
    "scipy.special.softmax": "use np.exp(x - np.logaddexp.reduce(x))",
    "scipy.special.log_softmax": "use x - np.logaddexp.reduce(x)",
    "pandas": "take the columns out with .to_numpy(), and compute with NumPy",
}
# What these libraries say when they meet an array of objects.
SYMPTOMS = re.compile(
    r"loop of ufunc|not supported for the input types|No loop matching|dtype\('O'\)|object_\b"
    r"|object (array|dtype)|dtype[ :']+object|(Unsupported|invalid) (data type|dtype)"
    r"|__array_ufunc__|'(float|int)' object has no attribute '(arctan2|hypot|fmod)'",
)
# These are clear at the user's own line, and need more only if a library met them.
OWN_WORDS = re.compile(
    "would drop its gradient|in float, int|real number, got complex"
    "|'(Value|Truth|float)' object (has no attribute|is not subscriptable)"
)


def refusal(message: str) -> TypeError:
    """In a trace it is a TraceError, since the same code may well work without `jit`."""
    error = (TraceError if is_tracing() else TypeError)(message)
    if type(error) is TypeError and (listener := current_listener()):  # a TraceError tells it too
        listener.hear("refusal", id, error)
    vars(error)["is_clear"] = True
    return error


def is_caught_by_user(error: BaseException) -> bool:
    """A traceback starts at the frame that caught the error."""
    catcher = error.__traceback__
    return catcher is not None and author_of_code(catcher.tb_frame.f_globals) is Author.USER


def left_out(name: str) -> TypeError:
    """The error for a function with a full name such as numpy.linalg.solve."""
    way_out = next((way for start, way in WAYS_OUT.items() if name.startswith(start)), OWN_OP)
    return refusal(f"{name} cannot take Values, which stand for the numbers here: {way_out}")


def unseen_nan() -> TypeError:
    return refusal(
        "pandas skips a NaN only if it is a plain float, and this one is a Value. Take the "
        "columns out with .to_numpy(), and use np.nansum, np.nanmean or np.nan_to_num"
    )


def clearer(error: BaseException) -> TypeError | None:
    """An error that names the cause, if this one came from a library that met a Value."""
    if hasattr(error, "is_clear"):
        return None
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    name = next(filter(None, map(_library_function, chain)), "")
    words = " ".join(map(str, chain))
    is_in_scipy = isinstance(error, TraceError) and name.startswith("scipy")
    if name and (is_in_scipy or SYMPTOMS.search(words) or OWN_WORDS.search(words)):
        return left_out(name)
    if "real number, got complex" in str(error):
        return refusal(f"{error}. Complex numbers are left out: carry the two parts separately")
    if not SYMPTOMS.search(str(error)):
        return None
    found = re.search(r"ufunc '(\w+)'|callable (\w+) method|attribute '(\w+)'", words)
    function = found[found.lastindex or 0] if found else "a NumPy function"
    return refusal(f"{function} failed on this array. {BARE_ARRAY}")


def _library_function(error: BaseException) -> str:
    """The function of a library that the user's code had called when `error` was raised."""
    name = ""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if package_of(frame) in LIBRARIES:
            if not name or "<locals>" in name:  # which is a decorator's wrapper
                name = _public_name(frame)
        elif package_of(frame) != "autograd" and not isinstance(error, SystemError):
            name = ""  # the library has called the user's code, as an integrator does
    return name


def caller() -> FrameType:
    """The nearest frame that is not this library's own."""
    frame = sys._getframe()
    while frame.f_back and package_of(frame) == "autograd":
        frame = frame.f_back
    return frame


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _public_name(frame: FrameType) -> str:
    modules = [part for part in frame.f_globals["__name__"].split(".") if part[0] != "_"]
    function = frame.f_code.co_qualname.removeprefix(frame.f_globals["__name__"] + ".")
    return ".".join([*modules, function])
