// band_run.c: numbers a band's pairs through the segments of a run of tiles.
#include "lower/gpu/band_run.h"

band_run band_run_begin(const bands *all, team *threads) {
    lowering *lowered = all->lowered;
    return (band_run){all, threads, .starts = lower_shared(lowered, IR_I32, lowered->lanes),
                      .sources = lower_shared(lowered, IR_I32, lowered->lanes)};
}

ir_value *band_run_total(const band_run *self) {
    lowering *lowered = self->all->lowered;
    ir_builder *host = &lowered->host;
    return lower_pass(lowered, lower_divide_up(host, self->all->host_tiles, ir_i64(host, lowered->lanes)), IR_I32);
}

void band_run_list(band_run *self, ir_value *band, ir_value *run) {
    lowering *lowered = self->all->lowered;
    ir_builder *b = self->threads->b;
    ir_value *own = self->threads->thread, *tiles = lower_pass(lowered, self->all->host_tiles, IR_I64);
    ir_value *tile = ir_convert(b, IR_I64, lower_scaled(b, run, lowered->lanes, own));
    ir_value *index =
        ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, ir_convert(b, IR_I64, band), tiles), lower_clamp(b, tile, tiles));
    ir_value *segment = ir_load(b, lower_buffer_array(lowered, self->all->segments, ir_layout_of(IR_I32)), index, 0);
    segment = ir_select(b, ir_binary(b, IR_LT, tile, tiles), segment, ir_i32(b, 0));
    ir_value *length = ir_binary_int(b, IR_AND, segment, (1 << SEGMENT_BITS) - 1);
    ir_value *skipped = ir_binary_int(b, IR_USHR, segment, SEGMENT_BITS);
    ir_list end = team_running_totals(self->threads, IR_COMBINE_SUM,
                                      (ir_list){(ir_value *[]){length, skipped}, 1 + self->counts_skipped, 0});
    team_totals sums = team_combine_subgroups(self->threads, IR_COMBINE_SUM, end);
    ir_value *start = ir_binary(b, IR_SUB, ir_binary(b, IR_ADD, sums.earlier.items[0], end.items[0]), length);
    ir_store(b, self->starts, own, start);
    ir_store(b, self->sources, own, ir_binary(b, IR_SUB, lower_scaled(b, own, self->all->tile, skipped), start));
    lower_barrier(b);
    self->run = run;
    self->count = sums.all.items[0];
    self->skipped = self->counts_skipped ? sums.all.items[1] : NULL;
}

ir_value *band_run_find(const band_run *self, ir_value *number) {
    ir_builder *b = self->threads->b;
    ir_value *segment = ir_i32(b, 0);
    for (uint32_t step = self->starts->length / 2; step; step /= 2) {
        ir_value *later = ir_binary_int(b, IR_ADD, segment, step);
        segment = ir_select(b, ir_binary(b, IR_LE, ir_load(b, self->starts, later, 0), number), later, segment);
    }
    ir_value *place = ir_convert(b, IR_I64, ir_binary(b, IR_ADD, ir_load(b, self->sources, segment, 0), number));
    return lower_scaled(b, ir_convert(b, IR_I64, self->run), (int64_t)self->starts->length * self->all->tile, place);
}
