/* Runs a fuzz target once on every file of a folder, so that CI needs no fuzzer. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/fuzz.h"

int main(int argc, char **argv)
{
    DIR *folder = argc == 2 ? opendir(argv[1]) : NULL;
    int replayed = 0;

    if (!folder) {
        fprintf(stderr, "usage: %s CORPUS_FOLDER\n", argv[0]);
        return 2;
    }
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        char *path = xasprintf("%s/%s", argv[1], entry->d_name);
        struct buf input = {0};
        struct why why;
        if (file_read(path, 1 << 20, &input, &why)) {
            fprintf(stderr, "%s\n", why.text);
            exit(1);
        }
        /* An exact-size copy, so that ASan sees a read past the end. */
        uint8_t *exact = xmemdup(input.data, input.len);
        LLVMFuzzerTestOneInput(exact, input.len);
        free(exact);
        buf_free(&input);
        free(path);
        replayed++;
    }
    closedir(folder);
    printf("replayed %d inputs\n", replayed);
    return replayed ? 0 : 1;
}
