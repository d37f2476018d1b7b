import random

from hypothesis import given
from hypothesis import strategies as st

from rig_drivers.arduino import frames
from rig_drivers.arduino.board_clock import WRAP, BoardClock
from rig_drivers.arduino.firmata import LONGEST, Splitter, port_write

byte = st.integers(0, 255)
events = st.tuples(st.integers(0, 0xFFFF), byte, byte, st.integers(0, WRAP - 1))


def frame(fields):
    return frames.encode(frames.EVENT, *fields, layouts=frames.FROM_BOARD)


def read(*chunks):
    splitter = Splitter()
    messages = [message for chunk in chunks for message in splitter.feed(chunk)]
    return [fields for m in messages if m[0] == 0xF0 and (fields := frames.decode(m))]


@given(st.lists(st.tuples(st.binary(max_size=40), events)), st.integers(1, 50))
def test_whole_frames_are_read_whatever_lies_between_and_however_they_are_cut(parts, size):
    stream = b"".join(junk + frame(fields) for junk, fields in parts)
    chunks = [stream[at : at + size] for at in range(0, len(stream), size)]
    assert read(*chunks) == [fields for _, fields in parts]


@given(events)
def test_no_dropped_doubled_or_changed_byte_gives_another_event(fields):
    whole = frame(fields)
    for at in range(len(whole)):
        for damage in (b"", whole[at : at + 1] * 2, *(bytes([other]) for other in range(256))):
            assert read(whole[:at] + damage + whole[at + 1 :]) in ([], [fields])


@given(st.lists(st.tuples(st.integers(0, 15), byte)))
def test_ports_reports_are_read_a_byte_at_a_time(reports):
    splitter, sent = Splitter(), [port_write(*report) for report in reports]
    assert [m for one in b"".join(sent) for m in splitter.feed(bytes([one]))] == sent


@given(st.sampled_from([b"", b"\x90", b"\x91\x04", b"\xf0\x79"]), st.integers(0x80, 0xA0), byte)
def test_a_report_by_itself_is_read_as_it_is_among_others(before, first, second):
    for data in (bytes((first, second, last)) for last in (0, 1, 2, 0x90)):
        alone, among = Splitter(), Splitter()
        alone.feed(before), among.feed(before)
        assert alone.feed(data) + alone.feed(b"\xf7") == among.feed(data + b"\xf7")


def test_a_megabyte_of_noise_holds_no_frame():
    noise = random.Random(0).randbytes(2**20)
    assert read(*(noise[at : at + 64] for at in range(0, len(noise), 64))) == []


def test_an_endless_sysex_is_let_go():
    splitter = Splitter()
    for chunk in (b"\xf0", bytes(LONGEST), b"\xf7"):
        assert splitter.feed(chunk) == []


def test_the_clock_is_mapped_for_three_hours_of_drift_wraps_and_usb_delays():
    draw, clock, worst = random.Random(0), None, 0

    def board(host):  # 0.5% fast, and 100 ppm faster by the end
        return round(WRAP - 10**6 + host * 1.005 + host**2 * 1e-4 / 2.16e10) % WRAP

    for sent in range(0, 3 * 3600 * 10**6, 100_000):
        read_at = sent + draw.uniform(300, 1300)
        stall = 50_000 * (draw.random() < 0.01)
        sample = board(read_at), sent, read_at + draw.uniform(300, 4400) + stall
        clock = clock or BoardClock(*sample)
        clock.observe(*sample)
        if sent > 2 * 10**6:
            worst = max(worst, abs(clock.to_host(board(sent + 50_000)) - sent - 50_000))
    assert worst < 1000
