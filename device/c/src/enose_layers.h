/* The layers, and the choice among them. This header is private. */
#ifndef ENOSE_LAYERS_H
#define ENOSE_LAYERS_H

#include "enose_table.h"

/* Each reads the buffer `x` and writes the buffer `y`. `by` is the buffer that decides a choice. */
void enose_standardise(const int32_t *layer, const int32_t *x, int32_t *y);
NOT_INLINED void enose_dense(const int32_t *layer, const int32_t *x, int32_t *y);
void enose_add_length(const int32_t *layer, const int32_t *x, int32_t *y);
void enose_weighted_distance(const int32_t *layer, const int32_t *x, int32_t *y);
void enose_activation(const int32_t *layer, const int32_t *x, int32_t *y);
void enose_class_sum(const int32_t *layer, const int32_t *x, int32_t *y);
void enose_class_min(const int32_t *layer, const int32_t *x, int32_t *y);
void enose_softmax(const int32_t *layer, const int32_t *x, int32_t *y);
void enose_unit_length(const int32_t *layer, const int32_t *x, int32_t *y);
void enose_select(const int32_t *layer, const int32_t *x, int32_t *y, const int32_t *by);

/* Run `layer` if the bit of its kind is set in `kinds`. When `kinds` is a constant, the linker
 * leaves the code of the other layers out of the program. Every model has dense sums, so the caller
 * runs those, which needs less stack.
 */
static inline void run_layer_of(unsigned kinds, const int32_t *layer, const int32_t *x, int32_t *y,
                                const int32_t *by)
{
    kinds &= 1u << count_at(layer + KIND);
    if (kinds & 1u << STANDARDISE) enose_standardise(layer, x, y);
    if (kinds & 1u << DISTANCE) enose_add_length(layer, x, y);
    if (kinds & 1u << WEIGHTED_DISTANCE) enose_weighted_distance(layer, x, y);
    if (kinds & 1u << ACTIVATION) enose_activation(layer, x, y);
    if (kinds & 1u << CLASS_SUM) enose_class_sum(layer, x, y);
    if (kinds & 1u << CLASS_MIN) enose_class_min(layer, x, y);
    if (kinds & 1u << SOFTMAX) enose_softmax(layer, x, y);
    if (kinds & 1u << UNIT_LENGTH) enose_unit_length(layer, x, y);
    if (kinds & 1u << SELECT) enose_select(layer, x, y, by);
}

#endif
