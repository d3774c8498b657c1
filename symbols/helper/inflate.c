#include <gelf.h>

#include "symbols/helper/requests.h"

void serve_inflate(struct request *request)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(request->files[0], ELF_C_READ, NULL);
    Elf_Scn *section = elf_getscn(elf, cursor_u64(&request->arguments));
    GElf_Shdr header;
    /* Without the flag it is in the older form, whose name begins with .zdebug. */
    bool is_inflated = gelf_getshdr(section, &header) &&
                       (header.sh_flags & SHF_COMPRESSED ? elf_compress(section, 0, 0)
                                                         : elf_compress_gnu(section, 0, 0)) > 0;
    const Elf_Data *data = is_inflated ? elf_getdata(section, NULL) : NULL;
    if (data && data->d_buf && data->d_size <= MESSAGE_MOST_BYTES)
        message_add(request->reply, data->d_buf, data->d_size);
    elf_end(elf);
}
