#include "engine/model/batch.h"

void batch_note(GByteArray *batch, const char *brief, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    record_note(batch_reserve(batch), brief, text, remedy);
    batch_commit(batch);
}
