#include "x86/x86.h"

#include "x86/assembler.h"

#include <Zydis/Zydis.h>

enum { POOL_ROW_BYTES = 16 };

static void print_heads(const VvCode *code, uint32_t offset, FILE *out) {
    for (uint32_t k = 0; k < code->map.trace_count; k++)
        if (code->map.traces[k].head == offset)
            (void)fprintf(out, "trace%u:\n", k);
}

static void print_text(const VvCode *code, FILE *out) {
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, 4);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS, ZYDIS_SIGNEDNESS_AUTO);
    for (uint32_t offset = 0; offset < code->text_size;) {
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        char text[128];
        print_heads(code, offset, out);
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code->bytes + offset, code->text_size - offset,
                                               &instruction, operands))) {
            (void)fprintf(out, "  %04x  db 0x%02x\n", offset, code->bytes[offset]);
            offset++;
            continue;
        }
        ZydisFormatterFormatInstruction(&formatter, &instruction, operands, instruction.operand_count_visible,
                                        text, sizeof text, offset, NULL);
        (void)fprintf(out, "  %04x  %s\n", offset, text);
        offset += instruction.length;
    }
}

void vv_x86_print(const VvCode *code, FILE *out) {
    print_text(code, out);
    if (code->size > code->text_size)
        (void)fputs("constants:\n", out);
    for (uint32_t row = round_up(code->text_size, POOL_ALIGNMENT); row < code->size; row += POOL_ROW_BYTES) {
        (void)fprintf(out, "  %04x ", row);
        for (uint32_t k = row; k < row + POOL_ROW_BYTES && k < code->size; k++)
            (void)fprintf(out, " %02x", code->bytes[k]);
        (void)fputc('\n', out);
    }
}
