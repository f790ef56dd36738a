// stream.c: small helpers on stdio streams.
#include "cli/system/stream.h"

#include "cli/system/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

FILE *stream_adopt(int descriptor, const char *mode) {
    if (descriptor < 0) return NULL;
    FILE *stream = fdopen(descriptor, mode);
    if (!stream) close(descriptor);
    return stream;
}

FILE *stream_scratch(void) { return stream_adopt(memfd_create("isobit", MFD_CLOEXEC), "w+"); }

bool stream_copy(FILE *from, FILE *to) {
    char block[1 << 16];
    while (!feof(from)) {
        size_t length = fread(block, 1, sizeof block, from);
        if (ferror(from) || fwrite(block, 1, length, to) != length) return false;
    }
    return fflush(to) == 0;
}

char *stream_read_text(FILE *stream) {
    off_t size = fseeko(stream, 0, SEEK_END) == 0 ? ftello(stream) : -1;
    if (size < 0 || fseeko(stream, 0, SEEK_SET) != 0) return NULL;
    char *text = memory_new((size_t)size + 1, 1);
    if (fread(text, 1, (size_t)size, stream) == (size_t)size) return text;
    free(text);
    return NULL;
}
