/* JPEG images, through libjpeg. */
#ifndef PA_IO_JPEG_H
#define PA_IO_JPEG_H

#include "base/error.h"

/* Decodes an image that must be `side` pixels square into pixels[side][side][3]. A grey one repeats
 * its channel. A truncated or corrupt one is refused. */
pullarm_status pa_jpeg_decode(const void *bytes, size_t length, size_t side, uint8_t *pixels);

#endif
