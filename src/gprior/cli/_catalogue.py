"""The list that `gprior priors` prints."""

import inspect

from gprior.priors import GPrior, ModelPrior, catalogue

_LEGEND = """\
n: rows. p: candidate columns. k: columns in the model. k0: columns under the flat prior. nu = n - k0.
s = g / (1 + g). A number after = is the default. Quote brackets in a shell: --prior "hyper-g(4)"."""


def _usage(name: str, kind: type) -> str:
    parameters = list(inspect.signature(kind).parameters.values())
    # The string form of a model prior has one unnamed number.
    shown = parameters[:1] if issubclass(kind, ModelPrior) else parameters
    arguments = [
        f"{p.name}..."
        if p.kind is p.VAR_POSITIONAL
        else p.name
        if p.default in (p.empty, None)
        else f"{p.name}={p.default}"
        for p in shown
    ]
    return f"{name}({', '.join(arguments)})" if arguments else name


def describe_priors() -> str:
    sections = []
    for heading, base in (("Priors on g (--prior)", GPrior), ("Priors over models (--model-prior)", ModelPrior)):
        lines = {
            _usage(name, kind): (inspect.getdoc(kind) or "").partition("\n")[0]
            for name, kind in catalogue(base).items()
        }
        width = max(map(len, lines))
        sections.append("\n".join([heading, *(f"  {usage:{width}}  {text}" for usage, text in lines.items())]))
    return "\n\n".join([*sections, _LEGEND])
