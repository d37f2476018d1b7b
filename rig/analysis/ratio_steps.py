"""A ratio session as the steps that its models see."""

import pandas as pd

from rig.record.session import Session

_ACTIONS = {"active_lever": "active", "inactive_lever": "inactive", "magazine": "magazine"}


def steps(session: Session) -> pd.DataFrame:
    """Each counted press, check and earned reward: log time `t`, and `action`.

    The states `respond` and `refractory` say what counts. In a log without them, presses count
    while the levers are out, and so does every entry but the first after a reward.
    """
    rewards = session.rewards
    earned = rewards[~rewards["manual"] & (rewards["status"] != "not_delivered")]
    earned_at = set(earned["t"])
    has_states = any(e["kind"] == "state" and e["name"] == "respond" for e in session.log)
    presses = checks = not has_states
    paused = uncollected = False
    rows = []
    for event in session.log:
        kind, name, on = event["kind"], event["name"], bool(event["value"])
        if kind == "state" and name == "session.paused":
            paused = on
        elif has_states and kind == "state" and not name.startswith("session."):
            presses, checks = name == "respond", name in ("respond", "refractory")
        elif has_states and kind == "trial" and "imported" not in session.info:
            presses = checks = False  # a session's last pellet is followed by no state
        elif kind == "output" and name == "active_lever.extend" and not has_states:
            presses = on
        elif kind == "output" and on and "reward" in event and "retry" not in event:
            uncollected = not has_states
            if event["t"] in earned_at and "manual" not in event:
                rows.append((event["t"], "reward"))
        elif kind == "input" and on and name in _ACTIONS and not (paused or "initial" in event):
            if (checks and not uncollected) if name == "magazine" else presses:
                rows.append((event.get("t_board", event["t"]), _ACTIONS[name]))
            uncollected = uncollected and name != "magazine"
    return pd.DataFrame(rows, columns=["t", "action"]).astype({"t": float})
