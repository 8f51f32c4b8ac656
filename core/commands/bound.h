// The entries that cmd:read, cmd:write and cmd:use reach through a set or a table.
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

// Faults unless the command's object and entries are live, and no slot is empty.
bool churn_find_entries(churn_list *list, const command *cmd);
// Gives a command on a table its uses, from what the slots hold now. They last until
// churn_list_drop_table_uses().
bool churn_add_table_uses(churn_list *list, command *cmd);

#endif
