#include "sync/api.h"

churn_names churn_access_names = {"transfer_read", "transfer_write", "shader_read", "shader_write",
                                  "attachment",    "host_read",      "vertex_read", "index_read",
                                  "indirect_read", "depth_read",     NULL};
churn_names churn_stage_names = {"indirect", "vertex_input", "vertex", "fragment", "attachment",
                                 "compute",  "transfer",     "host",   "all",      NULL};
churn_names churn_layout_names = {"undefined",   "general",    "transfer_src", "transfer_dst",
                                  "shader_read", "attachment", "depth_read",   NULL};
