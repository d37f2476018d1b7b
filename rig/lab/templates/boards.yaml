# The hardware: the boards, and what each box has on which line.
# Durations and volumes always need a unit. `rig check` tests the wiring.

boards:
  # The mock board needs no hardware, and marks its sessions as simulated.
  uno: {driver: mock}
  # For a real Arduino, put one of these in its place:
  # uno: {driver: arduino, port: COM4}            # or /dev/ttyACM0, /dev/cu.usbmodem101
  # uno: {driver: arduino, serial_number: "8573"} # found again if its port changes
  # An NI card's lines are written daq/port0/line0:
  # daq: {driver: nidaq, device: Dev1}

# A switch to ground, or a relay that closes on a low level, needs the long form of a line:
#   input: {line: uno/2, active: low, debounce: 10 ms}
