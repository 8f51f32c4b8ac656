// The entries that cmd:read, cmd:write, cmd:use and cmd:dispatch reach through a set or a table.
#ifndef CHURN_COMMANDS_BOUND_H
#define CHURN_COMMANDS_BOUND_H

#include "commands/list.h"
#include "resource/table.h"

// The command's object must be live. A cmd:use of a resource or a view has no entries.
size_t churn_entry_count(const churn_list *list, const command *cmd);
const set_entry *churn_entry_at(const churn_list *list, const command *cmd, size_t index);

static inline uint32_t slot_at(const churn_list *list, const command *cmd, size_t index) {
    return list->slots.items[cmd->bound.first_slot + index];
}

// `given` is 0 for the access's default stage. Faults if the stage cannot do it, or the list's queue lacks
// it.
bool churn_choose_stage(churn_list *list, churn_access access, uint32_t given, churn_pipeline_stage *out);
// Faults unless the command's object and entries are live, and no slot is empty.
bool churn_find_entries(churn_list *list, const command *cmd);
// Gives a command on a table its uses, from what the slots hold now. They last until
// churn_list_drop_table_uses().
bool churn_add_table_uses(churn_list *list, command *cmd);

#endif
