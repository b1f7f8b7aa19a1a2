"""The names of NumPy that tinycuda leaves out, and why."""

_LEFT_OUT = {
    "strings": "bytes_ char character flexible fromregex str_ strings",
    "dates and times": (
        "busday_count busday_offset busdaycalendar datetime64 datetime_as_string datetime_data "
        "is_busday isnat timedelta64"
    ),
    "arrays of objects or records": "frompyfunc object_ rec recarray record void",
    "subclasses of arrays": "asmatrix bmat ma matrix",
    "NumPy's build tools and internals": (
        "core ctypeslib f2py get_include info nested_iters show_config show_runtime test"
    ),
}
REASONS = {name: reason for reason, names in _LEFT_OUT.items() for name in names.split()}


def missing(name: str) -> AttributeError:
    message = f"module 'tinycuda' has no attribute {name!r}"
    if name in REASONS:
        message += f": tinycuda leaves out {REASONS[name]}; use numpy.{name} on the host"
    return AttributeError(message)
