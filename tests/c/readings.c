/* Asks the library about times, scales and rails. Each line of the input is one question. */
#include <stdio.h>

#include "enose_trained.h"

int main(void)
{
    enose nose;
    char question;
    long long a, b;
    if (enose_begin(&nose, 0)) return 1;
    while (scanf(" %c %lld %lld", &question, &a, &b) == 3) {
        if (question == 's') { /* Scale the value a * 10^b. */
            printf("%d\n", enose_scale(&nose.model, 0, (int32_t)a, (int)b));
        } else if (question == 'w') { /* How many readings are in a seconds? */
            printf("%d\n", ENOSE_READINGS(a));
        } else if (enose_due(&nose, (uint32_t)a)) { /* At the time a, the ADC gives the count b. */
            for (size_t c = 0; c < ENOSE_CHANNELS; c++) { /* Each further channel takes 4 digits. */
                enose_set_adc(&nose, c, (int32_t)(b % 10000), 1023);
                b /= 10000;
            }
            unsigned events = enose_step(&nose);
            printf("%lld %d %u\n", a, nose.channel[0].fault, events & ENOSE_VERDICT);
        }
    }
    return 0;
}
