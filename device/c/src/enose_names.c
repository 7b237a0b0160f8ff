/* The names in a table. They follow each other in its text record, each ended by a zero byte. */
#include "enose_table.h"

char enose_name_at(const enose_model *model, enose_name_kind kind, size_t index, size_t at)
{
    const size_t counts[] = {model->labels, model->channels, model->amounts, model->amounts};
    if (index >= counts[kind]) return 0;
    for (size_t earlier = 0; earlier < (size_t)kind; earlier++) index += counts[earlier];

    const uint8_t *text = record_bytes(model->text), *end = text + count_at(model->text + BYTES);
    for (; text != end; text++) {
        uint8_t byte = byte_at(text);
        if (index) {
            index -= !byte;
        } else if (!byte || !at--) {
            return (char)byte;
        }
    }
    return 0;
}

bool enose_name_is(const enose_model *model, enose_name_kind kind, size_t index, const char *text)
{
    size_t at = 0;
    while (text[at] && text[at] == enose_name_at(model, kind, index, at)) at++;
    return !text[at] && !enose_name_at(model, kind, index, at);
}
