#include "resource/api.h"

churn_names churn_usage_names = {
    "vertex",       "index",   "indirect",         "uniform",          "texel", "storage", "transfer_src",
    "transfer_dst", "sampled", "color_attachment", "depth_attachment", NULL};
churn_names churn_view_type_names = {"1d", "1d_array", "2d", "2d_array", "3d", "cube", "cube_array", NULL};
churn_names churn_sharing_names = {"concurrent", "exclusive", NULL};
