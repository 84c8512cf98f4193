// Finds the linear relations, modulo 2^64, among columns of numbers.
#ifndef VV_ORACLE_EQUIV_RELATIONS_H
#define VV_ORACLE_EQUIV_RELATIONS_H

#include "ir/arena.h"

#include <stdbool.h>
#include <stdint.h>

// That a column is `constant` plus the other columns, each times its factor.
typedef struct VvRelation {
    int64_t *factors; // by column; NULL if there is no such relation
    int64_t constant;
} VvRelation;

/* By column. `rows` each have a number for every column. A column with a relation is used in none. The first
 * `given` have none, nor has one that is the same in all rows, and where there is a choice the later column
 * gets it. Large factors and constants come of chance, and are left out. */
VvRelation *vv_find_relations(VvArena *arena, const uint64_t *const *rows, uint32_t row_count,
                              uint32_t column_count, uint32_t given);

#endif
