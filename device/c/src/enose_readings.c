/* Taking readings: when they are due, their scale, and the faults of their channels. */
#include "enose_rules.h"

/* A channel that changed in this many readings in a row is too noisy to rest for as many. */
enum { LIVELY = 12 };

/* A sketch may fall behind by one period and this much. It then catches up. */
#define TOLERANCE_MS 1000

static void wait_one_period(enose *nose)
{
    uint32_t fraction = nose->due_fraction + (uint32_t)rule(nose, PERIOD_FRACTION);
    nose->due_ms += (uint32_t)rule(nose, PERIOD_MS) + (fraction >> 16);
    nose->due_fraction = (uint16_t)fraction;
}

bool enose_due(enose *nose, uint32_t now_ms)
{
    if (!nose->clock_runs) nose->clock_runs = true, nose->due_ms = now_ms;
    int32_t behind = (int32_t)(now_ms - nose->due_ms); /* Right also when the clock wraps. */
    if (behind < 0) return false;
    int32_t period = rule(nose, PERIOD_MS);
    if (behind - TOLERANCE_MS > period) {
        nose->due_ms = now_ms;
        if (nose->model.readings > 1) nose->channel[0].next_fault = ENOSE_LATE;
    }
    bool sleeps = nose->scan + 1u == count_at(nose->rules + RULE_SCANS);
    for (size_t left = 1 + sleeps * count_at(nose->rules + RULE_SLEEPS); left; left--) {
        wait_one_period(nose);
    }
    return true;
}

static void set_fault(enose_channel *channel, bool at_rail)
{
    if (channel->next_fault == ENOSE_LATE) return;
    channel->next_fault = at_rail ? ENOSE_RAIL : ENOSE_WORKING;
}

/* The loop works on a channel's own integers, as it does in MicroPython. They keep the decimals of
 * the first value, and are scaled only on their way into the model.
 */
void enose_set(enose *nose, size_t channel, int32_t value, int decimals)
{
    if (channel >= nose->model.channels) return;
    enose_channel *own = nose->channel + channel;
    if (!own->has_decimals) own->has_decimals = true, own->decimals = (int8_t)decimals;
    nose->reading[channel] = enose_times_ten_to(value, own->decimals - decimals);
    int32_t scaled = enose_scale(&nose->model, channel, value, -decimals);
    set_fault(own, magnitude(scaled) == WIDE || magnitude(nose->reading[channel]) == WIDE);
}

void enose_set_adc(enose *nose, size_t channel, int32_t count, int32_t full_scale)
{
    if (count > 0 && count < full_scale) {
        enose_set(nose, channel, count, 0);
    } else if (channel < nose->model.channels) {
        set_fault(nose->channel + channel, true);
    }
}

static bool is_stuck(enose_channel *channel, int32_t value, size_t limit)
{
    if (value != channel->previous) {
        channel->changes = channel->repeats ? 1 : (uint8_t)lesser(channel->changes + 1, LIVELY);
        channel->previous = value;
        channel->repeats = 0;
        return false;
    }
    if (channel->repeats < limit) channel->repeats++;
    return channel->repeats >= (channel->changes == LIVELY ? (size_t)LIVELY : limit);
}

bool enose_find_faults(enose *nose)
{
    bool found = false;
    size_t limit = count_at(nose->rules + STUCK_READINGS);
    for (size_t c = 0; c < nose->model.channels; c++) {
        enose_channel *channel = nose->channel + c;
        if (!nose->number) channel->changes = LIVELY; /* It may be stuck from power-on. */
        channel->fault = channel->next_fault;
        channel->next_fault = ENOSE_NO_READING;
        if (!channel->fault && limit && !channel->may_rest && has_role(nose, c, GAS) &&
            is_stuck(channel, nose->reading[c], limit < LIVELY ? (size_t)LIVELY : limit)) {
            channel->fault = ENOSE_STUCK;
        }
        found |= channel->fault != ENOSE_WORKING;
    }
    return found;
}
