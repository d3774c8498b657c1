#include "engine/formats/stream_request.h"

char *stream_request_write(const Stream__Request *request)
{
    uint8_t *bytes = g_malloc(stream__request__get_packed_size(request) + 1);
    g_autofree char *text = g_base64_encode(bytes, stream__request__pack(request, bytes));
    g_free(bytes);
    return g_strconcat(text, "\n", NULL);
}

Stream__Request *stream_request_read(const char *line)
{
    size_t size;
    g_autofree uint8_t *bytes = g_base64_decode(line, &size);
    return stream__request__unpack(NULL, size, bytes);
}

void stream_request_free(Stream__Request *request)
{
    stream__request__free_unpacked(request, NULL);
}
