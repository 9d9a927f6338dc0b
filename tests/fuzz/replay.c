/* Stands in for libFuzzer: gives a target each file that is named, once. */
#include "base/file.h"
#include "fuzzing.h"

int main(int count, char **arguments) {
    fuzz_assert(count > 1);
    for (int i = 1; i < count; i++) {
        pa_text input = {0};
        (void)fprintf(stderr, "%s\n", arguments[i]);
        fuzz_assert(pa_file_read(arguments[i], SIZE_MAX, &input) == PULLARM_OK);
        LLVMFuzzerTestOneInput((const uint8_t *)(input.data ? input.data : ""), input.length);
        pa_text_free(&input);
    }
    return 0;
}
