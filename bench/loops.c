/* The plain integer loops that the kernels are measured against. */
#include <stdint.h>

void dense(const int32_t *shape, const int8_t *weights, const int16_t *x, int32_t *out)
{
    const int rows = shape[0], inputs = shape[1];
    for (int j = 0; j < rows; j++) {
        int32_t sum = 0;
        for (int i = 0; i < inputs; i++) {
            sum += *weights++ * x[i];
        }
        out[j] = sum;
    }
}

void distance(const int32_t *shape, const int8_t *centres, const int16_t *x, int32_t *out)
{
    const int rows = shape[0], inputs = shape[1];
    for (int j = 0; j < rows; j++) {
        int32_t sum = 0;
        for (int i = 0; i < inputs; i++) {
            int32_t gap = x[i] - *centres++;
            sum += gap * gap;
        }
        out[j] = sum;
    }
}
