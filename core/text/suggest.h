// "Did you mean ...?"
#ifndef VV_TEXT_SUGGEST_H
#define VV_TEXT_SUGGEST_H

#include <stddef.h>

// Set `word` and `length`, zero the rest, and offer each candidate.
typedef struct VvSuggestion {
    const char *word;
    size_t length;
    const char *best; // NULL while no candidate has come close
    size_t distance;
} VvSuggestion;

void vv_consider(VvSuggestion *suggestion, const char *candidate);

#endif
