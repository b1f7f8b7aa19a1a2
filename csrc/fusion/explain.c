#include "fusion/explain.h"

static _Thread_local tc_explanation *listener;

static const char *const reasons[TC_END_COUNT] = {
    [TC_END_FLUSH] = "its results were needed, or an operator that does not fuse came next",
    [TC_END_FULL_QUEUE] = "the queue was full",
    [TC_END_SHAPE] = "the next operator has another shape",
    [TC_END_LAYOUT] = "the next operator runs along another axis in memory",
    [TC_END_VIEW] = "the next operator uses another view of memory that is written here",
    [TC_END_REDUCTION] = "its reduction is not along rows that fit one block",
    [TC_END_OTHER_REDUCTION] = "the next reduction needs a pass of its own",
    [TC_END_LIMIT] = "it has as many operands or steps as a kernel takes",
    [TC_END_MEMORY] = "more results at once would raise the peak of memory",
    [TC_END_TRANSPOSE] = "a large transposing copy runs alone, in tiles",
    [TC_END_INEXACT] = "a math function runs alone, since NVRTC is not the build's version",
    [TC_END_ORDER] = "the next group needs its results first",
    [TC_END_SHARED_MEMORY] = "an operator on memory shared with another library runs at once",
};

tc_explanation *tc_explain_to(tc_explanation *explanation) {
    tc_explanation *before = listener;
    listener = explanation;
    return before;
}

static void write_heading(const tc_node *leader, int count, const char *kind) {
    fprintf(listener->text, "%sGroup %d: %d operator%s over %s on %s, %s\n  ",
            listener->groups ? "\n" : "", listener->groups + 1, count, count == 1 ? "" : "s",
            tc_shape_text(leader->ndim, leader->shape).text,
            leader->operands[0].storage->device->name, kind);
    listener->groups++;
}

void tc_explain_node(const tc_node *node, tc_ending ending) {
    if (!listener) return;
    write_heading(node, 1, "a prebuilt kernel");
    fprintf(listener->text, "%s\n  ends because %s\n", tc_node_name(node), reasons[ending]);
}

void tc_explain_group(const tc_group *group, const tc_loop *loop, tc_ending ending) {
    if (!listener) return;
    write_heading(group->leader, tc_set_size(group->members),
                  tc_set_size(group->members) > 1 ? "one fused kernel" : "a kernel for its layout");
    for (tc_node_set rest = group->members; rest; rest &= rest - 1)
        fprintf(listener->text, "%s%s", rest == group->members ? "" : ", ",
                tc_node_name(&group->queue->nodes[tc_set_first(rest)]));
    int stores = tc_set_size(group->stored);
    fprintf(listener->text, "\n  stores %d result%s\n  ends because %s\n\n", stores,
            stores == 1 ? "" : "s", reasons[ending]);
    listener->write_source(listener->text, &group->program, loop);
}
