/* The layers. Each reads the buffer `x` and writes the buffer `y`. */
#include "enose_layers.h"

/* A scale word holds a multiplier, then a shift up, then a shift down. */
static int32_t scale_up(int32_t scale) { return scale >> 16 & 255; }

static int32_t rescale(int32_t raised, int32_t scale, int32_t bias)
{
    return down(plus(multiply(raised, scale & INT32_C(0xFFFF)), bias), scale >> 24);
}

static int32_t add_square(int32_t total, int32_t value, int32_t shift)
{
    value = clamp(value, NARROW);
    return lesser(total + down(value * value, shift), WIDE);
}

static int32_t curve(const int32_t *layer, int32_t x)
{
    int32_t along = greater(minus(x, word_at(layer + CURVE_START)), 0);
    int32_t shift = word_at(layer + CURVE_SHIFT), segments = word_at(layer + CURVE_SEGMENTS);
    int32_t index = lesser(down(along, shift), segments);
    const int32_t *point = layer + CURVE_VALUES + (size_t)index;
    int32_t value = word_at(point);
    if (index == segments) return value;
    int32_t fraction = up(along - up(index, shift), minus(29, shift)) >> 14;
    return plus(value, multiply(minus(word_at(point + 1), value), fraction));
}

void enose_standardise(const int32_t *layer, const int32_t *x, int32_t *y)
{
    size_t inputs = count_at(layer + INPUTS);
    const int32_t *pair = layer + MEAN_PAIRS;
    int32_t limit = word_at(layer + LIMIT);
    for (size_t i = 0; i < inputs; i++, pair += 2) {
        int32_t scale = word_at(pair + 1), bits = scale_up(scale);
        int32_t raised = up(clamp(minus(x[i], word_at(pair)), down(WIDE, bits)), bits);
        y[i] = clamp(rescale(raised, scale, 0), limit);
    }
}

/* The sums of four rows of weight bytes. The table keeps the four bytes of an input together, so
 * each input is loaded once. Alone in a function, the loop has all the registers to itself. An AVR
 * has more registers, and saves the stack of a call instead.
 */
#ifndef __AVR__
NOT_INLINED
#endif
static void sum_four_rows(const uint8_t *weights, const int32_t *x, const int32_t *end,
                          uint32_t *sums)
{
    uint32_t a = 0, b = 0, c = 0, d = 0;
    do {
        /* Inputs fit in 16 bits, which saves an 8-bit chip most of the multiplication. */
        int_fast16_t value = (int_fast16_t)*x++;
        a += (uint32_t)value * byte_at(weights);
        b += (uint32_t)value * byte_at(weights + 1);
        c += (uint32_t)value * byte_at(weights + 2);
        d += (uint32_t)value * byte_at(weights + 3);
        weights += 4;
    } while (x != end);
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

void enose_dense(const int32_t *layer, const int32_t *x, int32_t *y)
{
    size_t inputs = count_at(layer + INPUTS), outputs = count_at(layer + OUTPUTS);
    const uint8_t *weights = record_bytes(layer);
    const int32_t *pair = layer + ROW_PAIRS;
    size_t weight_bytes = count_at(layer + WEIGHT_BYTES), row = 4;
    int32_t limit = word_at(layer + LIMIT);
    uint32_t sums[4], excess = 0; /* Each weight byte is stored with 128 added. */
    for (size_t i = 0; i < inputs; i++) excess += (uint32_t)x[i];
    excess *= 128;
    for (size_t j = 0; j < outputs; j++, pair += 2, row += weight_bytes) {
        if (row == 4) {
            sum_four_rows(weights, x, x + inputs, sums);
            weights += 4 * ((inputs + 3) & ~(size_t)3);
            row = 0;
        }
        int32_t scale = word_at(pair + 1), bits = scale_up(scale);
        int32_t raised = up((int32_t)(sums[row] - excess), bits);
        if (weight_bytes == 2) {
            raised = plus(raised, down((int32_t)(sums[row + 1] - excess), 8 - bits));
        }
        y[j] = clamp(rescale(raised, scale, word_at(pair)), limit);
    }
}

/* Finish a distance layer. enose_dense() has left |c|^2 - 2 x.c in `y`, and this adds |x|^2. */
void enose_add_length(const int32_t *layer, const int32_t *x, int32_t *y)
{
    size_t inputs = count_at(layer + INPUTS), outputs = count_at(layer + OUTPUTS);
    const int32_t *tail = layer + ROW_PAIRS + 2 * outputs;
    int32_t length = 0;
    for (size_t i = 0; i < inputs; i++) {
        length = add_square(length, x[i], word_at(tail + SQUARE_SHIFT));
    }
    for (size_t j = 0; j < outputs; j++) {
        int32_t squared = lesser(greater(plus(length, y[j]), word_at(tail + LOWEST_SQUARE)), WIDE);
        y[j] = rescale(squared, word_at(tail + GAINS + j), 0);
    }
}

static int32_t two_bytes_at(const uint8_t *at)
{
    return byte_at(at) | (int32_t)byte_at(at + 1) << 8;
}

void enose_weighted_distance(const int32_t *layer, const int32_t *x, int32_t *y)
{
    size_t inputs = count_at(layer + INPUTS), outputs = count_at(layer + OUTPUTS);
    const uint8_t *at = record_bytes(layer);
    const int32_t *pair = layer + ROW_PAIRS;
    size_t weight_bytes = count_at(layer + WEIGHT_BYTES);
    int32_t shift = word_at(pair + 2 * outputs + SQUARE_SHIFT), step = word_at(layer + CENTRE_STEP);
    for (size_t j = 0; j < outputs; j++, pair += 2) {
        int32_t total = 0;
        for (size_t i = 0; i < inputs; i++, at += 2 * weight_bytes) {
            bool fine = weight_bytes == 2;
            int32_t centre = fine ? two_bytes_at(at) - ENOSE_ONE : times(byte_at(at) - 128, step);
            int32_t root = fine ? two_bytes_at(at + 2) : (int32_t)byte_at(at + 1) << 7;
            int32_t gap = lesser(magnitude(minus(x[i], centre)), NARROW);
            total = add_square(total, times(gap, root) >> 15, shift);
        }
        y[j] = clamp(rescale(total, word_at(pair + 1), word_at(pair)), WIDE);
    }
}

void enose_activation(const int32_t *layer, const int32_t *x, int32_t *y)
{
    for (size_t left = count_at(layer + INPUTS); left; left--) *y++ = curve(layer, *x++);
}

void enose_class_sum(const int32_t *layer, const int32_t *x, int32_t *y)
{
    size_t outputs = count_at(layer + OUTPUTS);
    const int32_t *counts = layer + CURVE_VALUES + count_at(layer + CURVE_SEGMENTS) + 1;
    for (size_t j = 0; j < outputs; j++) {
        int32_t total = minus(0, *x++);
        for (size_t left = count_at(counts + j) - 1; left; left--) {
            int32_t value = minus(0, *x++);
            int32_t gain = curve(layer, magnitude(minus(total, value)));
            total = lesser(plus(greater(total, value), gain), WIDE);
        }
        y[j] = total;
    }
}

void enose_class_min(const int32_t *layer, const int32_t *x, int32_t *y)
{
    size_t outputs = count_at(layer + OUTPUTS);
    for (size_t j = 0; j < outputs; j++) {
        y[j] = WIDE;
        for (size_t left = count_at(layer + CLASS_COUNTS + j); left; left--) {
            y[j] = lesser(y[j], *x++);
        }
    }
}

void enose_softmax(const int32_t *layer, const int32_t *x, int32_t *y)
{
    size_t inputs = count_at(layer + INPUTS);
    int32_t largest = x[first_largest(x, inputs)], total = 0;
    for (size_t i = 0; i < inputs; i++) {
        y[i] = curve(layer, minus(largest, x[i]));
        total = plus(total, y[i]);
    }
    for (size_t i = 0; i < inputs; i++) y[i] = divide(up(y[i], 15), greater(total, 1));
}

static int32_t square_root(int32_t square)
{
    int32_t root = 0;
    for (int32_t bit = 0x4000; bit; bit >>= 1) {
        if ((root | bit) * (root | bit) <= square) root |= bit;
    }
    return root;
}

void enose_unit_length(const int32_t *layer, const int32_t *x, int32_t *y)
{
    size_t inputs = count_at(layer + INPUTS);
    int32_t limit = word_at(layer + LIMIT), shift = word_at(layer + LENGTH_SHIFT);
    int32_t doublings = 0, total = 0;
    uint32_t bits = 1;
    for (size_t i = 0; i < inputs; i++) bits |= (uint32_t)magnitude(x[i]);
    while (bits << doublings < 0x4000) doublings++;
    for (size_t i = 0; i < inputs; i++) {
        total = add_square(total, up(x[i], doublings), times(2, shift));
    }
    int32_t root = greater(square_root(total), 1);
    for (size_t i = 0; i < inputs; i++) {
        y[i] = clamp(down(divide(times(up(x[i], doublings), limit), root), shift), limit);
    }
}

void enose_select(const int32_t *layer, const int32_t *x, int32_t *y, const int32_t *by)
{
    y[0] = x[first_largest(by, count_at(layer + INPUTS))];
}
