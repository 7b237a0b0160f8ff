/* Taking readings: when they are due, their scale, and the faults of their channels. */
#include "enose_rules.h"

/* A channel that changed in this many readings in a row is too noisy to rest for as many. */
enum { LIVELY = 12 };

/* The counts of an ADC are coarse, so in clean air they may rest this many times as long. */
enum { COUNT_PATIENCE = 30 };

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
    if (own->decimals == INT8_MIN) own->decimals = (int8_t)decimals;
    nose->reading[channel] = enose_times_ten_to(value, own->decimals - decimals);
    int32_t scaled = enose_scale(&nose->model, channel, value, -decimals);
    set_fault(own, magnitude(scaled) == WIDE || magnitude(nose->reading[channel]) == WIDE);
}

void enose_set_adc(enose *nose, size_t channel, int32_t count, int32_t full_scale)
{
    if (channel >= nose->model.channels) return;
    nose->channel[channel].is_count = true;
    if (count > 0 && count < full_scale) {
        enose_set(nose, channel, count, 0);
    } else {
        set_fault(nose->channel + channel, true);
    }
}

static bool is_stuck(const enose *nose, enose_channel *channel, int32_t value, uint32_t limit)
{
    /* Only a sniff can show whether a count that rests is dead. A clip model has no such chance. */
    bool waits_for_sniff = channel->is_count && nose->model.baseline_readings;
    if (!nose->number && !waits_for_sniff) channel->changes = LIVELY; /* Stuck from power-on. */
    if (value != channel->previous) {
        channel->changes = channel->repeats ? 1 : (uint8_t)lesser(channel->changes + 1, LIVELY);
        channel->previous = value;
        channel->repeats = 0;
        return false;
    }
    if (channel->repeats < UINT16_MAX) channel->repeats++;
    if (channel->repeats < LIVELY) return false;
    if (channel->changes == LIVELY || channel->fault == ENOSE_STUCK) return true;
    if (waits_for_sniff) {
        int32_t last = nose->model.readings - 1;
        bool ends = nose->in_window && nose->model.fed >= last;
        limit = ends ? (uint32_t)last : COUNT_PATIENCE * limit;
    }
    return channel->repeats >= limit || channel->repeats == UINT16_MAX;
}

bool enose_find_faults(enose *nose)
{
    bool found = false;
    size_t limit = count_at(nose->rules + STUCK_READINGS);
    for (size_t c = 0; c < nose->model.channels; c++) {
        enose_channel *channel = nose->channel + c;
        uint8_t fault = channel->next_fault;
        if (!fault && limit && !channel->may_rest && has_role(nose, c, GAS) &&
            is_stuck(nose, channel, nose->reading[c], (uint32_t)limit)) {
            fault = ENOSE_STUCK;
        }
        channel->fault = fault;
        channel->next_fault = ENOSE_NO_READING;
        found |= fault != ENOSE_WORKING;
    }
    return found;
}
