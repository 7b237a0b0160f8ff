/* The replay on a bare Cortex-M0+, from one block of memory to another. */
#include "replay.h"

static const int32_t *input;
static char *output;

int32_t read_word(void) { return *input++; }
void write_char(char character) { *output++ = character; }
uint32_t count_cycles(void) { return 0; }

/* Returns the number of characters that were written. */
int replay_in_memory(const int32_t *from, char *to)
{
    input = from, output = to;
    return replay() ? 0 : (int)(output - to);
}
