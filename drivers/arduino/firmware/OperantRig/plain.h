// Between sessions: an ordinary Firmata client's digital reads and writes, at 57600 baud.
#pragma once
#include "link.h"

enum : uint8_t { FLOATING, PLAIN_INPUT, PLAIN_OUTPUT };

static uint8_t modes[PINS];
static uint8_t portLevels[(PINS + 7) / 8];
static uint16_t portsReported;

static void writeAll(const char *text) {
  while (*text) writeWaiting(*text++);
}

static void sayName() {
  writeAll("\xF0\x79\x01");
  writeWaiting(0);
  for (const char *letter = "OperantRig"; *letter; letter++) {
    writeWaiting(*letter);
    writeWaiting(0);
  }
  writeWaiting(SYSEX_END);
}

static void sayVersion() { writeAll("\xF9\x02\x05"); }

static void announce() {
  sayVersion();
  sayName();
}

static void answerQuery(uint8_t query) {
  if (query == 0x79) return sayName();
  if (query != 0x69 && query != 0x6B) return;
  writeWaiting(SYSEX);
  writeWaiting(query + 1);
  for (uint8_t pin = 0; pin < PINS; pin++) {
    if (query == 0x6B && pin >= 2) {  // input, output and pull-up, of one bit each
      writeWaiting(0);
      writeAll("\x01\x01\x01\x0B\x01");
    }
    writeWaiting(query == 0x69 && pin >= A0 ? pin - A0 : 0x7F);
  }
  writeWaiting(SYSEX_END);
}

static void reportPort(uint8_t port, bool always) {
  uint8_t levels = 0;
  for (uint8_t bit = 1, pin = port * 8; bit && pin < PINS; bit <<= 1, pin++)
    if (modes[pin] == PLAIN_INPUT && digitalRead(pin)) levels |= bit;
  if (!always && levels == portLevels[port]) return;
  portLevels[port] = levels;
  writeWaiting(0x90 | port);
  writeWaiting(levels & 0x7F);
  writeWaiting(levels >> 7);
}

static void setMode(uint8_t pin, uint8_t mode) {
  if (pin < 2 || pin >= PINS || (mode > 1 && mode != 11)) return;
  modes[pin] = mode == 1 ? PLAIN_OUTPUT : PLAIN_INPUT;
  if (mode == 1) digitalWrite(pin, LOW);
  pinMode(pin, mode == 1 ? OUTPUT : mode ? INPUT_PULLUP : INPUT);
}

static void writePin(uint8_t pin, bool high) {
  if (pin < PINS && modes[pin] == PLAIN_OUTPUT) digitalWrite(pin, high ? HIGH : LOW);
}

static void releasePins() {
  for (uint8_t pin = 2; pin < PINS; pin++)
    if (modes[pin]) pinMode(pin, INPUT);
  memset(modes, FLOATING, sizeof modes);
  portsReported = 0;
}

static void takePlain(uint8_t data, bool trusted) {
  static uint8_t command, first, count;
  if (data & 0x80) {
    if (data == SYSEX_END && command == SYSEX && count == 1) answerQuery(first);
    if (data == 0xF9) sayVersion();
    if (data == 0xFF) releasePins();
    command = data;
    count = 0;
    return;
  }
  if (count < 3 && ++count == 1) first = data;
  uint8_t port = command & 0x0F;
  if (count == 1 && command >> 4 == 0xD && port < sizeof portLevels) {
    bitWrite(portsReported, port, data);
    if (data) reportPort(port, true);
  }
  if (count != 2) return;
  if (command == 0xF4 && trusted) setMode(first, data);
  if (command == 0xF5) writePin(first, data);
  if (command >> 4 == 0x9)
    for (uint8_t i = 0; i < 8; i++) writePin(port * 8 + i, (first | data << 7) >> i & 1);
}

STEP void servePlain() {
  // A host at the wrong speed sounds like random commands, which must not come to drive a pin.
  static uint32_t garbled;
  static bool trusted = true;
  tick();
  if (misframed) garbled = now;
  trusted = !misframed && (trusted || now - garbled > 1000000);
  misframed = false;

  while (canRead()) {
    uint8_t data = readByte();
    if (takeByte(data) && reading.kind == START) {
      releasePins();
      return startSession();
    }
    takePlain(data, trusted && !misframed);
  }
  for (uint8_t port = 0; port < sizeof portLevels; port++)
    if (portsReported >> port & 1) reportPort(port, false);
}
