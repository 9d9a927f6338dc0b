/* A small image as a few hundred numbers that can be learned from in a few thousand rounds. They
 * depend on the one image alone. */
#ifndef PA_DATASETS_PUBLIC_IMAGE_FEATURES_H
#define PA_DATASETS_PUBLIC_IMAGE_FEATURES_H

#include <stdint.h>

enum { PA_IMAGE_SIDE = 64, PA_IMAGE_FEATURES = 422 };

/* From pixels[PA_IMAGE_SIDE][PA_IMAGE_SIDE][3]. */
void pa_image_features(const uint8_t *pixels, float features[PA_IMAGE_FEATURES]);

#endif
