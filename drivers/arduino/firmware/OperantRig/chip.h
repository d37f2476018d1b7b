// The clock, pins and serial port: registers on an Uno, Nano or Mega, Arduino calls elsewhere.
#pragma once
#include <Arduino.h>

#define INLINE static inline __attribute__((always_inline))
// Inlined into the loop, these would crowd its variables out of the registers.
#define STEP static __attribute__((noinline))

const uint8_t PINS = NUM_DIGITAL_PINS < 127 ? NUM_DIGITAL_PINS : 127;
static uint32_t now;  // microseconds, as of the last tick(); wraps after 71.6 minutes

#if (defined(__AVR_ATmega328P__) || defined(__AVR_ATmega2560__)) && F_CPU == 16000000L && \
    !defined(PORTABLE)

const uint8_t BANKS = PINS > 20 ? 11 : 3;
const uint8_t QUEUE = PINS > 20 ? 128 : 64;
typedef volatile uint8_t *Register;

static uint16_t counted, alarmAt;
static volatile uint8_t inbox[128], inboxEnd;
static volatile bool misframed;
static uint8_t inboxStart;

// Must run at least every 32 ms.
INLINE void tick() {
  uint16_t elapsed = (uint16_t)(TCNT1 - counted) >> 1;
  counted += elapsed << 1;
  now += elapsed;
}

// Far quicker than a tick and a comparison, and asked at each step.
INLINE void setAlarm(uint16_t wait) { alarmAt = counted + (wait << 1); }
INLINE bool alarmRings() { return (int16_t)(TCNT1 - alarmAt) >= 0; }

INLINE Register bankOf(uint8_t pin) { return portInputRegister(digitalPinToPort(pin)); }
INLINE uint8_t bitOf(uint8_t pin) { return digitalPinToBitMask(pin); }
INLINE uint8_t readBank(Register bank, uint8_t) { return *bank; }
// A port's output register lies two above its input register.
INLINE void drive(Register bank, uint8_t bit, bool high) {
  if (high) bank[2] |= bit;
  else bank[2] &= ~bit;
}

#ifdef USART_RX_vect
ISR(USART_RX_vect) {
#else
ISR(USART0_RX_vect) {
#endif
  if (UCSR0A & _BV(FE0)) misframed = true;
  uint8_t end = inboxEnd;
  inbox[end] = UDR0;  // an overrun spoils a checksum, and the host sends again
  inboxEnd = (end + 1) % sizeof inbox;
}

INLINE bool canRead() { return inboxStart != inboxEnd; }
INLINE uint8_t readByte() {
  uint8_t data = inbox[inboxStart];
  inboxStart = (inboxStart + 1) % sizeof inbox;
  return data;
}
INLINE bool canWrite() { return UCSR0A & _BV(UDRE0); }
INLINE void writeByte(uint8_t data) { UDR0 = data; }

static void setSpeed(bool fast) {
  delayMicroseconds(600);  // the last two bytes are still leaving
  UCSR0A = 0;
  UBRR0 = fast ? 1 : 16;
  UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

static void startChip() {
  TIMSK0 = 0;  // millis() would interrupt for 6 us at a time
  TCCR1A = 0;
  TCCR1B = _BV(CS11);  // half microseconds
  setSpeed(false);
}

#else

const uint8_t BANKS = PINS < 24 ? 3 : (PINS + 7) / 8;
const uint8_t QUEUE = 64;
typedef uint8_t Register;  // the first of eight pins

static uint32_t counted, alarmAt;
static bool misframed;

INLINE void tick() {
  uint32_t elapsed = micros() - counted;
  counted += elapsed;
  now += elapsed;
}

INLINE void setAlarm(uint16_t wait) { alarmAt = counted + wait; }
INLINE bool alarmRings() { return (int32_t)(micros() - alarmAt) >= 0; }

INLINE Register bankOf(uint8_t pin) { return pin & ~7; }
INLINE uint8_t bitOf(uint8_t pin) { return 1 << (pin & 7); }
static uint8_t readBank(Register pin, uint8_t bits) {
  uint8_t levels = 0;
  for (uint8_t bit = 1; bit; bit <<= 1, pin++)
    if ((bits & bit) && digitalRead(pin)) levels |= bit;
  return levels;
}
static void drive(Register pin, uint8_t bit, bool high) {
  while (bit >>= 1) pin++;
  digitalWrite(pin, high ? HIGH : LOW);
}

INLINE bool canRead() { return Serial.available(); }
INLINE uint8_t readByte() { return Serial.read(); }
INLINE bool canWrite() { return true; }
INLINE void writeByte(uint8_t data) { Serial.write(data); }

static void setSpeed(bool fast) {
  Serial.flush();
  Serial.begin(fast ? 500000 : 57600);
}

static void startChip() { Serial.begin(57600); }

#endif

static void writeWaiting(uint8_t data) {
  while (!canWrite()) tick();
  writeByte(data);
}

#ifdef __AVR__
#include <avr/eeprom.h>
#include <util/crc16.h>

INLINE uint16_t addToCrc(uint16_t crc, uint8_t data) { return _crc_xmodem_update(crc, data); }

// A board keeps the first number it is offered, so the host can tell it from its twin. The
// complement beside it shows that another sketch did not leave it there.
static uint32_t identity(uint32_t offered) {
  uint32_t *kept = (uint32_t *)(E2END - 7);
  if (eeprom_read_dword(kept) != ~eeprom_read_dword(kept + 1)) {
    eeprom_update_dword(kept, offered);
    eeprom_update_dword(kept + 1, ~offered);
  }
  return eeprom_read_dword(kept);
}
#else
static uint16_t addToCrc(uint16_t crc, uint8_t data) {
  crc ^= data << 8;
  for (uint8_t i = 0; i < 8; i++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
  return crc;
}

static uint32_t identity(uint32_t) { return 0; }
#endif
