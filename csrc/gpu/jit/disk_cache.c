// A file holds a checksum of the rest, the key and the value. It is named by the key's hash, and
// appears whole, by a rename.
#include "gpu/jit/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/basics/hash.h"

#define FILE_PATTERN "fused-????????????????.kernel*" // unfinished files too

enum { MAX_BYTES = 128 << 20, MAX_NAME = 48 };

static char folder[PATH_MAX - MAX_NAME]; // empty if there is none

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void tc_disk_cache_configure(void) {
    static bool done;
    if (done) return;
    done = true;
    const char *root = setting("TINYCUDA_CACHE_DIR"), *rest = "";
    if (!root) root = setting("XDG_CACHE_HOME"), rest = "/tinycuda";
    if (!root) root = setting("HOME"), rest = "/.cache/tinycuda";
    if (!root) return;
    // A relative name must not follow the process to its next working folder.
    char here[PATH_MAX] = "";
    if (*root != '/' && !getcwd(here, sizeof here)) return;
    if ((size_t)snprintf(folder, sizeof folder, "%s/%s%s", here, root, rest) >= sizeof folder)
        *folder = '\0';
}

const char *tc_disk_cache_folder(void) { return folder; }

static void name_file(char *path, const char *key, const char *suffix) {
    snprintf(path, PATH_MAX, "%s/fused-%016" PRIx64 ".kernel%s", folder,
             tc_hash(key, strlen(key), 0), suffix);
}

static uint64_t checksum(const char *key, const char *value, size_t nbytes) {
    return tc_hash(value, nbytes, tc_hash(key, strlen(key), 0));
}

bool tc_disk_cache_read(const char *key, char **value, size_t *nbytes) {
    char path[PATH_MAX];
    name_file(path, key, "");
    int file = *folder ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) return false;
    uint64_t stored_sum = 0;
    size_t key_bytes = strlen(key) + 1, start = sizeof stored_sum + key_bytes;
    struct stat about;
    bool found =
        fstat(file, &about) == 0 && (size_t)about.st_size > start && about.st_size <= MAX_BYTES;
    char *content = found ? malloc((size_t)about.st_size) : NULL;
    found = content && read(file, content, (size_t)about.st_size) == about.st_size &&
            memcmp(content + sizeof stored_sum, key, key_bytes) == 0;
    size_t value_bytes = found ? (size_t)about.st_size - start : 0;
    if (found) {
        memcpy(&stored_sum, content, sizeof stored_sum);
        memmove(content, content + start, value_bytes);
        found = stored_sum == checksum(key, content, value_bytes);
    }
    if (found) {
        futimens(file, NULL); // the files used least recently go first
        *value = content;
        *nbytes = value_bytes;
    } else {
        free(content);
    }
    close(file);
    return found;
}

typedef struct {
    const char *name;
    struct stat about;
} listing;

static int is_ours(const struct dirent *entry) {
    return fnmatch(FILE_PATTERN, entry->d_name, 0) == 0;
}

static int newest_first(const void *a, const void *b) {
    time_t first = ((const listing *)a)->about.st_mtime,
           second = ((const listing *)b)->about.st_mtime;
    return (first < second) - (first > second);
}

static void trim(void) {
    struct dirent **entries = NULL;
    int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) return;
    int count = scandirat(directory, ".", &entries, is_ours, NULL);
    listing *files = count > 0 ? calloc((size_t)count, sizeof *files) : NULL;
    if (files) {
        for (int i = 0; i < count; i++) {
            files[i].name = entries[i]->d_name;
            fstatat(directory, files[i].name, &files[i].about, AT_SYMLINK_NOFOLLOW);
        }
        qsort(files, (size_t)count, sizeof *files, newest_first);
        int64_t total = 0;
        for (int i = 0; i < count; i++) {
            total += files[i].about.st_size;
            if (total > MAX_BYTES) unlinkat(directory, files[i].name, 0);
        }
    }
    free(files);
    while (count > 0)
        free(entries[--count]);
    free(entries);
    close(directory);
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static bool write_all(int file, const void *data, size_t nbytes) {
    return write(file, data, nbytes) == (ssize_t)nbytes;
}

void tc_disk_cache_write(const char *key, const char *value, size_t nbytes) {
    if (!*folder) return;
    char unfinished[PATH_MAX], path[PATH_MAX];
    name_file(unfinished, key, ".XXXXXX");
    name_file(path, key, "");
    make_folders(path);
    int file = mkostemp(unfinished, O_CLOEXEC);
    if (file < 0) return;
    uint64_t sum = checksum(key, value, nbytes);
    bool whole = write_all(file, &sum, sizeof sum) && write_all(file, key, strlen(key) + 1) &&
                 write_all(file, value, nbytes);
    if (close(file) != 0 || !whole || rename(unfinished, path) != 0) unlink(unfinished);
    trim();
}
