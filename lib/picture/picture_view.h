/* What a picture shows. */
#pragma once

typedef enum picture_view {
    PICTURE_LIT,
    PICTURE_LIGHT,
    PICTURE_ATLAS,
    PICTURE_DENSITY,
    PICTURE_VALIDITY,
    PICTURE_PROBES,
} picture_view;
