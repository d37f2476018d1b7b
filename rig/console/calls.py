"""Answers a page's calls. Only the functions listed here can be reached, with checked values."""

import logging
from typing import Any

import orjson
from pydantic import ValidationError, validate_call

from rig.console import control, hardware, studies
from rig.console.desk import Desk
from rig.errors import BadInput, Fault

CALLS = {
    name: validate_call(config={"arbitrary_types_allowed": True})(getattr(module, name))
    for module in (control, hardware, studies)
    for name in module.CALLS
}


def answer(desk: Desk, text: str) -> dict[str, Any]:
    try:
        message = orjson.loads(text)
        number, function, values = message["id"], CALLS[message["name"]], {**message["values"]}
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return {"id": None, "error": "The console does not know this call; reload the page."}
    try:
        return {"id": number, "result": function(desk, **values)}
    except (BadInput, Fault, OSError) as error:
        problem = str(error)
    except ValidationError as error:
        problem = "\n".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
    except Exception as error:  # the page must hear of it, and the console go on
        logging.exception("The console could not answer %s.", message["name"])
        problem = f"The console failed ({type(error).__name__}: {error}). Sessions go on."
    return {"id": number, "error": problem}
