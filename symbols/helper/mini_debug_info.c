/* The symbols that some distributions compress into .gnu_debugdata. */

#include <lzma.h>
#include <unistd.h>

#include "symbols/elf_file.h"
#include "symbols/helper/requests.h"

#define MAX_UNPACKED ((size_t)256 << 20)

enum { CHUNK = 64 * 1024 };

static bool unpack(const struct elf_file *file, int output)
{
    Elf64_Shdr header;
    g_autoptr(GBytes) packed =
        elf_file_contents(file, elf_file_section_named(file, ".gnu_debugdata", &header));
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || lzma_stream_decoder(&stream, MAX_UNPACKED, 0) != LZMA_OK)
        return false;
    stream.next_in = g_bytes_get_data(packed, &stream.avail_in);
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && stream.total_out <= MAX_UNPACKED) {
        uint8_t chunk[CHUNK];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        result = lzma_code(&stream, LZMA_FINISH);
        if (write(output, chunk, sizeof chunk - stream.avail_out) < 0)
            result = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

void serve_unpack_symbols(struct request *request)
{
    g_autoptr(ElfFile) file = elf_file_new(request_take_file(request, 0));
    message_add_u8(request->reply, file && unpack(file, request->files[1]));
}
