#include "io/jpeg.h"

#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

typedef struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
} decoder;

/* libjpeg's own handler prints and exits. */
static void on_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    pa_error_set("not a sound JPEG image: %s", message);
    longjmp(((decoder *)jpeg)->escape, 1);
}

/* After most warnings libjpeg would make up the pixels that it could not read. */
static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR)
        on_error(jpeg);
}

static pullarm_status decode(decoder *self, const void *bytes, size_t length, size_t side,
                             uint8_t *pixels) {
    struct jpeg_decompress_struct *jpeg = &self->jpeg;
    if (setjmp(self->escape))
        return PULLARM_INVALID;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, bytes, length);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->image_width != side || jpeg->image_height != side)
        return PA_INVALID("the image is %u by %u pixels; it must be %zu by %zu", jpeg->image_width,
                          jpeg->image_height, side, side);
    jpeg->out_color_space = JCS_RGB;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < side)
        jpeg_read_scanlines(jpeg, &(JSAMPROW){pixels + jpeg->output_scanline * side * 3}, 1);
    return PULLARM_OK;
}

pullarm_status pa_jpeg_decode(const void *bytes, size_t length, size_t side, uint8_t *pixels) {
    decoder self = {0};
    self.jpeg.err = jpeg_std_error(&self.errors);
    self.errors.error_exit = on_error;
    self.errors.emit_message = on_message;
    const pullarm_status status = decode(&self, bytes, length, side, pixels);
    jpeg_destroy_decompress(&self.jpeg);
    return status;
}
