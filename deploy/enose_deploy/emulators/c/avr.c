/* The replay on an AVR under simavr. Its input follows the program in flash.
 *
 * The output goes to the serial port, between two braces. It ends with the bytes of stack used.
 */
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>

#include "replay.h"

#define UNTOUCHED 0xA5

extern char __data_load_end, __heap_start;
static uint32_t cursor;
static volatile uint16_t overflows;

ISR(TIMER1_OVF_vect) { overflows++; }

int32_t read_word(void)
{
    cursor += 4;
#if FLASHEND > 0xFFFF
    return (int32_t)pgm_read_dword_far(pgm_get_far_address(__data_load_end) + cursor - 4);
#else
    return (int32_t)pgm_read_dword((uint16_t)&__data_load_end + (uint16_t)cursor - 4);
#endif
}

/* simavr takes each byte at once. It would sleep in real time if the port were polled. */
void write_char(char character) { UDR0 = (uint8_t)character; }

uint32_t count_cycles(void)
{
    uint16_t high, low;
    do {
        high = overflows, low = TCNT1;
    } while (high != overflows || (TIFR1 & _BV(TOV1)));
    return (uint32_t)high << 16 | low;
}

int main(void)
{
    volatile uint8_t *lowest = (uint8_t *)&__heap_start;
    for (volatile uint8_t *at = lowest; at < (uint8_t *)SP; at++) *at = UNTOUCHED;
    UCSR0B = _BV(TXEN0);
    TCCR1B = _BV(CS10);
    TIMSK1 = _BV(TOIE1);
    sei();

    write_char('{');
    if (!replay()) {
        while (*lowest == UNTOUCHED) lowest++;
        uint16_t stack = RAMEND + 1 - (uint16_t)lowest;
        for (uint16_t place = 1000; place; place /= 10) {
            write_char((char)('0' + stack / place % 10));
        }
    }
    write_char('}');
    write_char('\n');
    cli();
    sleep_mode(); /* simavr ends when the chip sleeps with its interrupts off. */
}
