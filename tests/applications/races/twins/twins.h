// The cases of each file.
#ifndef TESTS_APPLICATIONS_RACES_TWINS_H
#define TESTS_APPLICATIONS_RACES_TWINS_H

#include "../shared/scene.h"

extern const twin learning_twins[], transfer_twins[], draw_twins[], dispatch_twins[], lifetime_twins[],
    cache_twins[], process_twins[], invalid_twins[];

#endif
