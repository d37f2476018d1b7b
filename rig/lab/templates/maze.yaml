boxes:
  box1:  # the linear track uses the left and right wells
    left_well:    {type: beam, input: uno/2}
    center_well:  {type: beam, input: uno/3}
    right_well:   {type: beam, input: uno/4}
    # junction:   {type: beam, input: uno/5}  # lets a return to the same well count as an error
    # These flows are examples: measure your own with `rig calibrate`.
    left_valve:   {type: valve, output: uno/8, flow: 0.5 mL/s}
    center_valve: {type: valve, output: uno/9, flow: 0.5 mL/s}
    right_valve:  {type: valve, output: uno/10, flow: 0.5 mL/s}
