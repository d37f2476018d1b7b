boxes:
  box1:  # delete the devices that yours lacks, and copy the block for each further box
    magazine:       {type: beam, input: uno/2}
    feeder:         {type: feeder, output: uno/3, pulse: 50 ms}
    house_light:    {type: light, output: uno/4}
    tone:           {type: tone, output: uno/5}
    # For the ratio tasks. Named left_lever and right_lever, they follow the setting active_side.
    active_lever:   {type: lever, input: uno/6, extend: uno/7}
    inactive_lever: {type: lever, input: uno/8, extend: uno/9}
    # For reversal learning.
    left_poke:      {type: poke, input: uno/10, light: uno/11}
    right_poke:     {type: poke, input: uno/A0, light: uno/A1}
    cue_lights:     {type: light, output: uno/12}
