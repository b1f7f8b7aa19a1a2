// Lets a group reach across a reshape, by giving the maps before it the shape that comes after.
#pragma once

#include "fusion/queue.h"

// Call after each push. It changes no node's elements, only how they are counted.
void tc_queue_match_shapes(tc_queue *queue);
