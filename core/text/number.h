// Floats as text, whatever the host's locale.
#ifndef VV_TEXT_NUMBER_H
#define VV_TEXT_NUMBER_H

#include <stdint.h>

enum { VV_FLOAT_TEXT_BYTES = 40 };

// Reads a float's bits, and returns its end: `text` itself if there is none. nan(0x...) gives all 64 bits.
const char *vv_scan_float(const char *text, int64_t *bits);
// Short text that reads back to the same bits, and never looks like an integer.
void vv_format_float(int64_t bits, char text[VV_FLOAT_TEXT_BYTES]);

#endif
