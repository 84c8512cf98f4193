// The signs of a VM's word size that only a log has.
#ifndef VV_READER_LOG_SIGNS_H
#define VV_READER_LOG_SIGNS_H

#include "text/word_size.h"

// For an operation in a log, whose layouts and addresses are a real VM's.
void vv_note_logged_op(VvWordSigns *signs, VvLine line);
// For a line of a log's other sections.
void vv_note_backend_line(VvWordSigns *signs, VvLine line);
void vv_add_signs(VvWordSigns *signs, const VvWordSigns *more);

#endif
