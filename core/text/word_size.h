/* Tells a 32-bit VM's text from a 64-bit one's. PyPy never logs its word size, and every operation here has
 * its 64-bit meaning, so a loop of a 32-bit VM must be refused.
 *
 *   - Proofs of 32 bits: <ArrayP 4>, <Callr 4 ...>, <CallL ...>; a reference, float or known word field at
 *     4 past a multiple of 8; a negative address; BACKEND x86.
 *   - Proofs of 64: <ArrayP 8>, <Callr 8 ...>, <Calli 8 ...>; an address above 4 GiB; BACKEND x86_64.
 *   - Hints at 32: a guard or code address between 2 and 4 GiB. In a log, also a GC field at offset 4, or a
 *     <SizeDescr> that is 4 past a multiple of 8.
 *   - Hints at 64: <ArrayS 8>, <ArrayU 8>.
 *
 * A proof in the loop's own section decides. Otherwise a proof of 32 bits anywhere in the log refuses the
 * loop, and so does a hint if nothing speaks for 64. In a trace file, a field counts only if it is named
 * like RPython's (T.inst_x, list.length). */
#ifndef VV_TEXT_WORD_SIZE_H
#define VV_TEXT_WORD_SIZE_H

#include "text/lex.h"

// Takes "log" or "trace", and a sign's line and text.
#define VV_32_BIT_MESSAGE "this %s is from a 32-bit VM, and only 64-bit ones are modelled: line %u has %s"

typedef struct VvSign {
    const char *what; // NULL if there is none
    uint32_t line;
} VvSign;

// A proof cannot come from the other kind of VM. A hint is rare there, or is easily written by hand.
typedef struct VvWordSigns {
    VvSign proof_of_32;
    VvSign hint_at_32;
    bool proves_64;
    bool hints_at_64;
} VvWordSigns;

// Keeps the first sign that it is given.
void vv_note_sign(VvSign *sign, const char *what, uint32_t line);
void vv_note_address(VvWordSigns *signs, const char *text, int base, uint32_t line);
// A descr that is not logged may have been written by hand, and says less.
void vv_note_descr(VvWordSigns *signs, VvSpan descr, uint32_t line, bool is_logged);

// Why a loop is taken as a 32-bit VM's, given its own signs and those of the whole file, which include them.
VvSign vv_sign_of_32_bits(const VvWordSigns *own, const VvWordSigns *file);

#endif
