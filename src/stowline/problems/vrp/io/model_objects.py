"""A `RoutingModel` that a program passes in, and the options that go with it."""

import dataclasses

import msgspec

from stowline.core.errors import InputError
from stowline.core.settings import given_names
from stowline.io.options import TableOptions
from stowline.problems.vrp.io import model_plan
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.vehicles.model import RoutingModel

# The options about tables serve the file of a plan.
_OPTIONS = ("plan", *TableOptions.__struct_fields__)


def convert(model: RoutingModel, options: VrpOptions) -> RoutingModel:
    """Return the model with its plan checked. The option `plan` replaces the model's own."""
    for key in given_names(options, VrpOptions):
        if key not in _OPTIONS:
            raise InputError(f"{key} does not go with a RoutingModel, whose own fields say it all")
    if not len(model.plan):
        return model_plan.with_plan(model, options)
    if isinstance(model.plan, str):
        raise InputError("a model's plan is a list of routes; give a file as the option plan")
    if options.plan is None:
        options = msgspec.structs.replace(options, plan=model.plan)
    return model_plan.with_plan(dataclasses.replace(model, plan=()), options)
