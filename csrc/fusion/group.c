#include "fusion/group.h"

#include "core/backend/compiler.h"

enum {
    // From this many elements, a transposing copy does better in its own tiled kernel.
    TILED_ELEMENTS = 1 << 16,
    // How far a group may raise the peak by holding what program order would have freed.
    MEMORY_BUDGET = 64 << 20,
    LARGE_TEMPORARY = MEMORY_BUDGET / 16,
};

static int64_t stride_of(const tc_group *group, tc_access_path path, int axis) {
    if (!path.lacks_row_axis || axis < group->fastest_axis) return path.operand->stride[axis];
    return axis == group->fastest_axis ? 0 : path.operand->stride[axis - 1];
}

static bool is_same_view(const tc_group *group, tc_access_path a, tc_access_path b) {
    if (a.operand->storage != b.operand->storage || a.operand->offset != b.operand->offset ||
        a.operand->dtype != b.operand->dtype)
        return false;
    for (int axis = 0; axis < group->leader->ndim; axis++)
        if (stride_of(group, a, axis) != stride_of(group, b, axis)) return false;
    return true;
}

static tc_access_path result_of(const tc_group *group, int place) {
    const tc_node *node = &group->queue->nodes[place];
    return (tc_access_path){&node->operands[0], node->ndim != group->leader->ndim};
}

static int fastest_axis_of(const tc_node *node) {
    return tc_fastest_axis(node->ndim, node->operands[node->is_reduction].stride);
}

// Whether a block can hold each row, so that the kernel can go on with the result.
static bool reduces_rows(const tc_node *node) {
    int axis = fastest_axis_of(node);
    return axis >= 0 && node->axes == 1u << axis && node->shape[axis] <= TC_MAX_ROW_LENGTH;
}

static bool is_large_transpose(const tc_node *node) {
    const tc_node_operand *source = &node->operands[1];
    if (node->op != TC_OP_CAST || node->ndim < 2 || !source->storage ||
        source->dtype != node->operands[0].dtype)
        return false;
    if (tc_dims_product(node->shape, node->ndim) < TILED_ELEMENTS) return false;
    tc_loop loop;
    tc_node_loop(node, &loop);
    return tc_loop_transposed_dimension(&loop) != 0;
}

static tc_ending reason_to_run_alone(const tc_group *group, const tc_node *node) {
    if (node->is_reduction) return TC_JOINED;
    const tc_compiler *compiler = group->queue->device->backend->compiler;
    tc_dtype dtype = node->operands[node->noperands - 1].dtype;
    if (compiler->accepts && !compiler->accepts((tc_op)node->op, dtype)) return TC_END_INEXACT;
    return is_large_transpose(node) ? TC_END_TRANSPOSE : TC_JOINED;
}

static bool reads_a_result(const tc_group *group, const tc_node *node) {
    for (int i = 1; i < node->noperands; i++)
        if (node->operands[i].storage && node->operands[i].storage->writers & group->members)
            return true;
    return false;
}

static bool has_row_shape(const tc_group *group, const tc_node *node) {
    const tc_node *leader = group->leader;
    if (!leader->is_reduction || node->is_reduction || node->ndim != leader->ndim - 1) return false;
    int row = group->fastest_axis;
    return tc_dims_equal(node->shape, leader->shape, row) &&
           tc_dims_equal(node->shape + row, leader->shape + row + 1, node->ndim - row);
}

static tc_ending check_shape(const tc_group *group, const tc_node *node) {
    const tc_node *leader = group->leader;
    if (node->ndim != leader->ndim || !tc_dims_equal(node->shape, leader->shape, node->ndim))
        return has_row_shape(group, node) && reads_a_result(group, node) ? TC_JOINED : TC_END_SHAPE;
    // One that would end the group must at least save a store.
    if (node->is_reduction && !reduces_rows(node) &&
        (leader->is_reduction || !reads_a_result(group, node)))
        return TC_END_OTHER_REDUCTION;
    return fastest_axis_of(node) == group->fastest_axis ? TC_JOINED : TC_END_LAYOUT;
}

// Threads run in any order, so all of a group's accesses to a storage that it writes must use the
// very same view.
static bool is_free_of_races(const tc_group *group, tc_access_path path, bool writes) {
    const tc_storage *storage = path.operand->storage;
    tc_node_set writers = storage->writers & group->members;
    if (writers && !is_same_view(group, result_of(group, tc_set_last(writers)), path)) return false;
    if (!writes || !(storage->readers & group->members)) return true;
    for (int i = 0; i < group->noperands; i++)
        if (group->operands[i].operand->storage == storage &&
            !is_same_view(group, group->operands[i], path))
            return false;
    return true;
}

// An input that nobody will need after its readers, and that no member touches so far.
static bool is_new_dead_input(const tc_group *group, const tc_storage *storage) {
    return storage && !((storage->readers | storage->writers) & group->members) &&
           !tc_storage_has_users(storage);
}

// Such an input would be made ahead of the group, while all of its other inputs are held.
static bool awaits_large_temporary(const tc_group *group, const tc_node *node) {
    for (int i = 1; i < node->noperands; i++) {
        const tc_storage *storage = node->operands[i].storage;
        if (is_new_dead_input(group, storage) && !storage->data &&
            storage->nbytes >= LARGE_TEMPORARY)
            return true;
    }
    return false;
}

static tc_ending check(const tc_group *group, const tc_node *node) {
    tc_ending ending = group->closed ? group->closed : check_shape(group, node);
    if (!ending) ending = reason_to_run_alone(group, node);
    if (ending) return ending;
    for (int i = 0; i < node->noperands; i++) {
        tc_access_path path = {&node->operands[i], node->ndim != group->leader->ndim};
        if (path.operand->storage && !is_free_of_races(group, path, i == 0)) return TC_END_VIEW;
    }
    int most_added = node->noperands + tc_set_size(group->stored);
    if (group->noperands + most_added > TC_MAX_OPERANDS ||
        group->program.nsteps + most_added + 1 > TC_MAX_STEPS)
        return TC_END_LIMIT;
    if (tc_least(group->dead_input_bytes, group->fresh_bytes) >= MEMORY_BUDGET &&
        !reads_a_result(group, node))
        return TC_END_MEMORY;
    if (group->dead_input_bytes >= MEMORY_BUDGET && awaits_large_temporary(group, node))
        return TC_END_MEMORY;
    return TC_JOINED;
}

static uint8_t emit(tc_group *group, tc_step step) {
    group->program.steps[group->program.nsteps] = step;
    return group->program.nsteps++;
}

// The operand's number, which is `noperands` if the group does not have it.
static int find_operand(const tc_group *group, tc_access_path path) {
    int i = 0;
    while (i < group->noperands && !is_same_view(group, group->operands[i], path))
        i++;
    return i;
}

static uint8_t read_result(tc_group *group, const tc_storage *storage, int reader) {
    int writer = tc_set_last(storage->writers & group->members);
    tc_node_set others = storage->readers & tc_set_after(writer) & ~group->members;
    if (others == tc_set_of(reader) && !tc_storage_has_users(storage))
        group->stored &= ~tc_set_of(writer);
    return group->value_of[writer];
}

static uint8_t read_argument(tc_group *group, tc_access_path path, int reader) {
    const tc_storage *storage = path.operand->storage;
    if (storage && storage->writers & group->members) return read_result(group, storage, reader);

    int operand = storage ? find_operand(group, path) : group->noperands;
    if (operand == group->noperands) {
        group->operands[group->noperands++] = path;
        group->loaded_as[operand] =
            emit(group, (tc_step){.kind = storage ? TC_STEP_LOAD : TC_STEP_SCALAR,
                                  .dtype = path.operand->dtype,
                                  .arg = {operand}});
        if (storage && is_new_dead_input(group, storage))
            group->dead_input_bytes += storage->nbytes;
    }
    return group->loaded_as[operand];
}

static void admit(tc_group *group, int place) {
    const tc_node *node = &group->queue->nodes[place];
    const tc_storage *result = node->operands[0].storage;
    bool has_row_shape = node->ndim != group->leader->ndim;
    bool per_row = node->is_reduction || has_row_shape;
    int args[TC_MAX_ARITY] = {0};
    for (int i = 1; i < node->noperands; i++)
        args[i - 1] =
            read_argument(group, (tc_access_path){&node->operands[i], has_row_shape}, place);
    tc_dtype dtype = node->operands[0].dtype;
    if (!node->is_reduction && node->op == TC_OP_CAST && node->operands[1].dtype == dtype) {
        group->value_of[place] = args[0];
    } else {
        // In place, since copying a step just built from bytes stalls the processor.
        tc_step *step = &group->program.steps[group->program.nsteps];
        step->kind = node->is_reduction ? TC_STEP_REDUCE : TC_STEP_APPLY;
        step->op = node->op;
        step->dtype = dtype;
        step->per_row = per_row;
        for (int i = 0; i < TC_MAX_ARITY; i++)
            step->arg[i] = args[i];
        group->value_of[place] = group->program.nsteps++;
    }

    group->members |= tc_set_of(place);
    group->stored = (group->stored & ~result->writers) | tc_set_of(place);
    if (per_row) group->per_row |= tc_set_of(place);
    if (!result->data && tc_storage_has_users(result)) group->fresh_bytes += result->nbytes;

    if (group->leader->is_reduction && group->leader != node) {
        group->program.form = TC_PROGRAM_ROWS;
    } else if (node->is_reduction) {
        group->leader = node;
        group->program.form = TC_PROGRAM_REDUCE;
        if (!reduces_rows(node)) group->closed = TC_END_REDUCTION;
    }
}

void tc_group_init(tc_group *group, const tc_queue *queue, int place) {
    const tc_node *node = &queue->nodes[place];
    group->queue = queue;
    group->leader = node;
    group->members = group->stored = group->per_row = 0;
    group->fastest_axis = fastest_axis_of(node);
    group->closed = reason_to_run_alone(group, node);
    group->dead_input_bytes = group->fresh_bytes = group->delayed_bytes = 0;
    group->noperands = 0;
    group->program.form = TC_PROGRAM_MAP;
    group->program.nsteps = 0;
    admit(group, place);
}

tc_ending tc_group_add(tc_group *group, int place) {
    tc_ending ending = check(group, &group->queue->nodes[place]);
    if (!ending) admit(group, place);
    return ending;
}

bool tc_group_look_past(tc_group *group, int place) {
    const tc_node *node = &group->queue->nodes[place];
    for (int i = 1; i < node->noperands; i++) {
        const tc_storage *storage = node->operands[i].storage;
        if (!storage || storage->readers & tc_set_after(place) || tc_storage_has_users(storage))
            continue;
        if (storage->data || storage->writers & group->members)
            group->delayed_bytes += storage->nbytes;
    }
    return !group->closed && group->delayed_bytes < MEMORY_BUDGET;
}

static void add_loop_operand(const tc_group *group, tc_access_path path, tc_loop *loop) {
    if (!path.lacks_row_axis || !path.operand->storage) {
        tc_loop_add_operand(loop, path.operand);
        return;
    }
    tc_node_operand widened = *path.operand;
    for (int axis = 0; axis < loop->ndim; axis++)
        widened.stride[axis] = stride_of(group, path, axis);
    tc_loop_add_operand(loop, &widened);
}

void tc_group_finish(tc_group *group, tc_loop *loop) {
    for (int i = 0; i < group->noperands && group->program.form == TC_PROGRAM_ROWS; i++)
        group->program.steps[group->loaded_as[i]].per_row =
            group->operands[i].operand->storage &&
            stride_of(group, group->operands[i], group->fastest_axis) == 0;

    for (tc_node_set rest = group->stored; rest; rest &= rest - 1) {
        int place = tc_set_first(rest);
        tc_access_path path = result_of(group, place);
        int operand = find_operand(group, path);
        if (operand == group->noperands) group->operands[group->noperands++] = path;
        emit(group, (tc_step){.kind = TC_STEP_STORE,
                              .dtype = path.operand->dtype,
                              .per_row = group->per_row >> place & 1,
                              .arg = {operand, group->value_of[place]}});
    }

    tc_node_begin_loop(group->leader, loop);
    for (int i = 0; i < group->noperands; i++)
        add_loop_operand(group, group->operands[i], loop);
    tc_node_arrange_loop(group->leader, loop);
}
