/* Stands in for libFuzzer: runs a target once on each file that is named, and prints how many there were. */
#include "tests/fuzz/harness.h"

#include "core/file.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        g_autoptr(GString) input = file_read(argv[i], NULL);

        PROMISE(input != NULL);
        fprintf(stderr, "%s\n", argv[i]);
        g_autofree uint8_t *exact = g_malloc(MAX(input->len, 1));
        LLVMFuzzerTestOneInput(memcpy(exact, input->str, input->len), input->len);
    }
    printf("replayed %d\n", argc - 1);
    return 0;
}
