// simavr's ATmega2560 processor, timers and EEPROM, for mega_chip.py.
//
// The serial port is ours: simavr's has no second transmit buffer and takes 11 bits a byte, so it
// carries far less than a chip's does. The pins are Python's, which is told when they are written.
#include <simavr/sim_avr.h>
#include <stdlib.h>
#include <string.h>

enum { UCSR0A = 0xC0, UCSR0B, UBRR0L = 0xC4, UDR0 = 0xC6, U2X = 2, UDRE = 32, RXEN = 16 };
enum { RX_VECTOR = 25 };

typedef struct {
  uint8_t *data;
  uint64_t cycle;
  int pins_written;
  uint16_t said, told;  // bytes so far, from the chip and to it
  uint8_t saying[1 << 16], telling[1 << 16];
  uint16_t heard;
  uint64_t next_byte, buffer_free, line_free;
  avr_t *avr;
  avr_int_vector_t *received;
} Chip;

int cycles_a_bit(Chip *chip) {
  return (chip->data[UCSR0A] & U2X ? 8 : 16) * (chip->data[UBRR0L] + 1);
}

static void send(avr_t *avr, avr_io_addr_t address, uint8_t value, void *self) {
  Chip *chip = self;
  chip->buffer_free = avr->cycle > chip->line_free ? avr->cycle : chip->line_free;
  chip->line_free = chip->buffer_free + 10 * cycles_a_bit(chip);
  chip->saying[chip->said++] = value;
}

static uint8_t status(avr_t *avr, avr_io_addr_t address, void *self) {
  return (avr->data[UCSR0A] & U2X) | (avr->cycle >= ((Chip *)self)->buffer_free) * UDRE;
}

static void write_pins(avr_t *avr, avr_io_addr_t address, uint8_t value, void *self) {
  ((Chip *)self)->pins_written |= avr->data[address] != value;
  avr->data[address] = value;
}

static void take_over(Chip *chip, int address, avr_io_read_t read, avr_io_write_t write) {
  int io = AVR_DATA_TO_IO(address);
  chip->avr->io[io].r.c = read;
  chip->avr->io[io].w.c = write;
  chip->avr->io[io].r.param = chip->avr->io[io].w.param = chip;
}

void take_port(Chip *chip, int first) {
  take_over(chip, first, NULL, NULL);
  take_over(chip, first + 1, NULL, write_pins);
  take_over(chip, first + 2, NULL, write_pins);
}

Chip *make(const char *image, int size) {
  Chip *chip = calloc(1, sizeof(Chip));
  avr_t *avr = chip->avr = avr_make_mcu_by_name("atmega2560");
  avr_init(avr);
  avr->frequency = 16000000;
  memcpy(avr->flash, image, avr->codeend = size);
  chip->data = avr->data;
  for (int address = UCSR0A; address < UDR0; address++) take_over(chip, address, NULL, NULL);
  take_over(chip, UCSR0A, status, NULL);
  take_over(chip, UDR0, NULL, send);
  for (int n = 0; n < avr->interrupts.vector_count; n++)
    if (avr->interrupts.vector[n]->vector == RX_VECTOR) chip->received = avr->interrupts.vector[n];
  return chip;
}

void reset(Chip *chip) { avr_reset(chip->avr); }

// Stops early when the pins are written. Returns whether the chip is sound.
int run(Chip *chip, uint64_t until) {
  avr_t *avr = chip->avr;
  for (chip->pins_written = 0; avr->cycle < until && !chip->pins_written;) {
    if (avr_run(avr) == cpu_Crashed) return 0;
    if (chip->heard != chip->told && avr->cycle < chip->next_byte) continue;
    chip->next_byte = avr->cycle + 10 * cycles_a_bit(chip);
    if (chip->heard == chip->told) continue;
    avr->data[UDR0] = chip->telling[chip->heard++];
    if (avr->data[UCSR0B] & RXEN) avr_raise_interrupt(avr, chip->received);
  }
  chip->cycle = avr->cycle;
  return 1;
}
