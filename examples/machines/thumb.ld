/* One flat memory from address 0, which starts zeroed. */
ENTRY(reset)
SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .data ALIGN(4096) : { *(.data*) }
    .bss : { *(.bss*) }
}
