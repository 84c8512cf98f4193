#include "oracle/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 8192, MAX_FILE_BYTES = 1 << 28 };

static char *read_stream(VvArena *arena, FILE *file, size_t *length) {
    uint32_t capacity = FIRST_CAPACITY;
    char *text = VV_NEW(arena, char, capacity);
    for (*length = 0;;) {
        *length += fread(text + *length, 1, capacity - *length, file);
        if (ferror(file))
            return NULL;
        if (feof(file))
            return text;
        if (capacity >= MAX_FILE_BYTES) {
            errno = EFBIG;
            return NULL;
        }
        text = vv_arena_grow(arena, text, &capacity, 1);
    }
}

char *vv_read_whole_file(VvArena *arena, const char *path, size_t *length) {
    if (strcmp(path, "-") == 0)
        return read_stream(arena, stdin, length);
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    char *text = read_stream(arena, file, length);
    int error = errno;
    (void)fclose(file);
    errno = error;
    return text;
}

// Not every file system has both a rename that refuses to replace, and links.
static bool publish(const char *draft, const char *path, bool replace) {
    if (replace)
        return rename(draft, path) == 0;
    return renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && link(draft, path) == 0);
}

bool vv_write_whole_file(VvArena *arena, const char *path, const void *bytes, size_t length, bool replace) {
    char *draft = vv_arena_printf(arena, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    if (descriptor < 0)
        return false;
    // mkstemp makes a private file, and the mask can be read only by setting it.
    mode_t mask = umask(0);
    (void)umask(mask);
    FILE *file = fdopen(descriptor, "wb");
    bool written =
        file && fwrite(bytes, 1, length, file) == length && fchmod(descriptor, DEFFILEMODE & ~mask) == 0;
    written = (file ? fclose(file) : close(descriptor)) == 0 && written && publish(draft, path, replace);
    int error = errno;
    (void)unlink(draft);
    errno = error;
    return written;
}

bool vv_make_directories(VvArena *arena, const char *path) {
    size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++)
        if ((end == length || path[end] == '/') && mkdir(vv_arena_text(arena, path, end), ACCESSPERMS) != 0 &&
            errno != EEXIST)
            return false;
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}
