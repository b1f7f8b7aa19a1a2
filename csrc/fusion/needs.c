#include "fusion/needs.h"

// The last few nodes' results are mostly temporaries that the caller has yet to use.
enum { SHORTEST_HEAD = TC_QUEUE_CAPACITY / 4, SHORTEST_TAIL = 8 };

static tc_notes *begin_notes(const tc_queue *queue, const tc_storage *storage) {
    tc_pending *record = storage->pending;
    if (record->round != queue->round) {
        record->round = queue->round;
        bool has_users = tc_storage_has_users(storage);
        record->notes = (tc_notes){.has_users = has_users, .must_store = has_users};
    }
    return &record->notes;
}

static bool is_needed(const tc_queue *queue, const tc_node *node) {
    if (tc_notes_of(node->operands)->needs_writers) return true;
    for (int i = 1; i < node->noperands; i++)
        if (node->operands[i].storage &&
            begin_notes(queue, node->operands[i].storage)->needs_readers)
            return true;
    return false;
}

int tc_choose_nodes(tc_plan *plan, tc_need need, int64_t *held) {
    tc_queue *queue = plan->queue;
    queue->round++;
    if (need.storage && need.storage->pending) {
        tc_notes *notes = begin_notes(queue, need.storage);
        notes->needs_writers = true;
        notes->needs_readers = need.writes;
    }
    int count = 0;
    *held = 0;
    for (int place = queue->count - 1; place >= 0; place--) {
        const tc_node *node = queue->nodes[place];
        tc_facts *facts = &plan->facts[place];
        facts->node = NULL;
        if (!node) continue;
        tc_notes *result = begin_notes(queue, node->operands[0].storage);
        bool owes_check = tc_node_owes_check(node);
        if (!result->has_users && !result->is_read && !owes_check) {
            tc_queue_retire(queue, place);
            continue;
        }
        bool is_chosen = place < need.head || is_needed(queue, node);
        // The use of a storage may be the start of a wait, which must raise.
        if (!is_chosen && owes_check && need.storage) {
            is_chosen = true;
            if (result->is_read && !result->has_users) *held += node->operands[0].storage->nbytes;
        }
        if (is_chosen) {
            count++;
            facts->node = node;
            facts->readers = result->readers;
            facts->is_seen = result->must_store && !result->is_written;
            result->readers = 0;
            result->needs_writers = result->needs_readers = result->is_written = true;
        }
        for (int i = 1; i < node->noperands; i++) {
            const tc_storage *storage = node->operands[i].storage;
            if (!storage || (i > 1 && storage == node->operands[i - 1].storage)) continue;
            tc_notes *input = begin_notes(queue, storage);
            if (!is_chosen && !input->must_store && storage->data) *held += storage->nbytes;
            input->is_read = true;
            input->readers += is_chosen;
            input->needs_writers |= is_chosen;
            input->must_store |= !is_chosen;
            input->is_overwritten |= input->is_written;
        }
    }
    return count;
}

int tc_choose_head(tc_queue *queue) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    queue->round++;
    int best = 0;
    int64_t alive = 0, fewest = INT64_MAX; // beyond those at the end
    uint64_t following = 0, rank = 0;
    for (int place = queue->count - 1; place >= SHORTEST_HEAD; place--) {
        const tc_node *node = queue->nodes[place];
        for (int i = node->noperands - 1; i >= 0; i--) {
            const tc_storage *storage = node->operands[i].storage;
            if (!storage) continue;
            tc_notes *notes = begin_notes(queue, storage);
            if (notes->seen++ == 0 && !notes->has_users) alive += storage->nbytes;
            if (notes->seen == storage->pending->uses && !storage->data) alive -= storage->nbytes;
        }
        // By name, so that a new row in the table of operators moves no cut.
        const char *name = tc_node_name(node);
        following = following << 8 | (uint8_t)(name[0] * 49 + name[1] * 7 + name[2]);
        if (place > queue->count - SHORTEST_TAIL || alive > fewest ||
            (alive == fewest && following * odd >= rank))
            continue;
        best = place;
        fewest = alive;
        rank = following * odd;
    }
    return best;
}
