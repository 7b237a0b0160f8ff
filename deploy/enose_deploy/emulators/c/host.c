/* The replay on the desktop, from standard input to standard output. */
#include <stdio.h>

#include "replay.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

int32_t read_word(void)
{
    int32_t word;
    return fread(&word, sizeof word, 1, stdin) ? word : 0;
}

void write_char(char character) { putchar(character); }

uint32_t count_cycles(void) { return 0; }

int main(void)
{
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
#endif
    return replay();
}
