// A block always runs if it post-dominates the function's first block. An exit is a block that returns, or
// in which the invocation may end. Loops are taken to end, as Vulkan requires.
#include "reflect/flow.h"

#include "base/math.h"

// What is known of an OpFunction or an OpLabel. Blocks are named by their label's index, and 0 is none.
typedef struct {
    bool is_traced, may_end_invocation;
    uint32_t height; // of the tree of calls under a function
    bool is_exit, is_explored;
    uint32_t next;          // in the list of blocks that wait to be visited
    uint32_t before, after; // its neighbours on a path from the first block
    uint32_t steps_left;    // on the one path that is chosen, counting its exit; 0 for blocks off that path
} flow_node;

typedef struct {
    const spirv_module *module;
    flow_node *nodes;
    how_often *runs;
} tracer;

typedef struct {
    const uint32_t *ids;
    uint32_t count;
} label_list;

// The labels that a block can branch to. A branch on a constant has only one.
static label_list successors(const spirv_module *module, uint32_t block) {
    const spirv_instruction *branch = &module->instructions.items[module->instructions.items[block].last];
    if (branch->opcode == SpvOpBranch) return (label_list){&branch->words[1], 1};
    if (branch->opcode != SpvOpBranchConditional && branch->opcode != SpvOpSwitch) return (label_list){0};

    const spirv_instruction *selector = spirv_operand(module, branch, 1);
    label_list all = {&module->operand_ids.items[branch->first_id + 1], branch->id_count - 1};
    if (!selector->is_constant) return all;
    if (branch->opcode == SpvOpBranchConditional) return (label_list){&all.ids[selector->value ? 0 : 1], 1};
    bool has_wide_literals = branch->word_count != 1 + 2 * all.count;
    if (has_wide_literals) return all;
    for (uint32_t i = 1; i < all.count; i++)
        if (spirv_word(branch, 1 + 2 * i) == selector->value) return (label_list){&all.ids[i], 1};
    return (label_list){all.ids, 1};
}

// After a demote the invocation goes on, but writes nothing, and a driver may end it.
static bool may_end_invocation(const tracer *self, const spirv_instruction *instruction) {
    switch (instruction->opcode) {
    case SpvOpKill:
    case SpvOpTerminateInvocation:
    case SpvOpDemoteToHelperInvocation:
    case SpvOpIgnoreIntersectionKHR:
    case SpvOpIgnoreIntersectionNV:
    case SpvOpTerminateRayKHR:
    case SpvOpTerminateRayNV:
    case SpvOpReportIntersectionKHR:
    case SpvOpEmitMeshTasksEXT: return true;
    case SpvOpFunctionCall:
        return self->nodes[spirv_index(self->module, spirv_word(instruction, 3))].may_end_invocation;
    default: return false;
    }
}

static bool trace_function(tracer *self, uint32_t function, uint32_t depth);

static bool trace_block(tracer *self, uint32_t function, uint32_t block, uint32_t depth) {
    const spirv_instruction *instructions = self->module->instructions.items;
    flow_node *caller = &self->nodes[function];
    for (uint32_t i = block; i <= instructions[block].last; i++) {
        self->runs[i] = RUNS_SOMETIMES;
        if (instructions[i].opcode == SpvOpFunctionCall) {
            uint32_t callee = spirv_index(self->module, spirv_word(&instructions[i], 3));
            if (!trace_function(self, callee, depth + 1)) return false;
            caller->height = max_u64(caller->height, self->nodes[callee].height + 1);
        }
        if (may_end_invocation(self, &instructions[i]))
            self->nodes[block].is_exit = caller->may_end_invocation = true;
    }
    if (successors(self->module, block).count == 0) self->nodes[block].is_exit = true;
    return true;
}

// The lowest `steps_left` of the chosen path that a block leads to without passing another block of that
// path, or 0 if it leads to an exit so. What an earlier call has explored is left out.
static uint32_t furthest_jump(tracer *self, uint32_t from) {
    flow_node *nodes = self->nodes;
    uint32_t furthest = UINT32_MAX;
    nodes[from].next = 0;
    for (uint32_t block = from; block; block = nodes[block].next) {
        if (nodes[block].is_exit) return 0;
        label_list labels = successors(self->module, block);
        for (uint32_t i = 0; i < labels.count; i++) {
            uint32_t target = spirv_index(self->module, labels.ids[i]);
            if (nodes[target].steps_left) {
                furthest = min_u64(furthest, nodes[target].steps_left);
            } else if (!nodes[target].is_explored) {
                nodes[target].is_explored = true;
                nodes[target].next = nodes[block].next;
                nodes[block].next = target;
            }
        }
    }
    return furthest;
}

// The post-dominators lie on every path to an exit, so they are the blocks of any one such path that nothing
// jumps over. This takes linear time.
static void mark_post_dominators(tracer *self, uint32_t first, uint32_t exit) {
    const spirv_instruction *instructions = self->module->instructions.items;
    flow_node *nodes = self->nodes;
    for (uint32_t block = exit, after = 0; block; after = block, block = nodes[block].before) {
        nodes[block].after = after;
        nodes[block].steps_left = nodes[after].steps_left + 1;
    }
    uint32_t furthest = UINT32_MAX;
    for (uint32_t block = first; block; block = nodes[block].after) {
        bool is_jumped_over = furthest < nodes[block].steps_left;
        for (uint32_t i = block; !is_jumped_over && i <= instructions[block].last; i++) {
            self->runs[i] = RUNS_ALWAYS;
            if (may_end_invocation(self, &instructions[i])) break;
        }
        furthest = min_u64(furthest, furthest_jump(self, block));
    }
}

static bool trace_function(tracer *self, uint32_t function, uint32_t depth) {
    const spirv_instruction *instructions = self->module->instructions.items;
    flow_node *nodes = self->nodes;
    if (instructions[function].opcode != SpvOpFunction || depth + nodes[function].height > MAX_NESTING)
        return false;
    if (self->runs[function] != RUNS_NEVER) return nodes[function].is_traced; // if not, it calls itself
    self->runs[function] = RUNS_ALWAYS;

    uint32_t first = function, end = instructions[function].last, exit = 0;
    while (instructions[first].opcode != SpvOpLabel)
        if (++first == end) return false;
    self->runs[first] = RUNS_SOMETIMES;
    for (uint32_t block = first; block; block = nodes[block].next) {
        if (!trace_block(self, function, block, depth)) return false;
        if (nodes[block].is_exit) exit = block;
        label_list labels = successors(self->module, block);
        for (uint32_t i = 0; i < labels.count; i++) {
            uint32_t target = spirv_index(self->module, labels.ids[i]);
            if (target < first || target > end || instructions[target].opcode != SpvOpLabel) return false;
            if (self->runs[target] != RUNS_NEVER) continue;
            self->runs[target] = RUNS_SOMETIMES;
            nodes[target].before = block;
            nodes[target].next = nodes[block].next;
            nodes[block].next = target;
        }
    }
    if (exit)
        mark_post_dominators(self, first, exit);
    else
        nodes[function].may_end_invocation = true; // nothing runs after a call that never returns
    nodes[function].is_traced = true;
    return true;
}

bool churn_spirv_trace_flow(const spirv_module *module, uint32_t entry, how_often *runs) {
    tracer self = {.module = module, .nodes = calloc(module->instructions.count, sizeof(flow_node))};
    self.runs = runs;
    bool is_traced = self.nodes && trace_function(&self, entry, 0);
    free(self.nodes);
    return is_traced;
}
