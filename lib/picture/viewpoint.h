/* Chooses a camera that shows a scene well, from outside it or from within. */
#pragma once

#include "picture/frame.h"
#include "picture/surfaces.h"

#define VIEWPOINT_FIELD 1.05F /* vertical, of a camera that stands in the scene */

/* `aspect` is the picture's width over its height, and `white` the scene's. */
picture_camera viewpoint_choose(const lit_scene *lit, float aspect, float white);
