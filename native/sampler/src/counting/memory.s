# Tells the reader of each block that is allocated or freed. The route's flags and offsets stand for its row in the
# table of allocators, none of which has an argument beyond r6.
#
# A free is told before it happens, and an allocation afterwards. So the notices of one address are in order, whichever
# tasks have made the calls.

.macro keep_arguments operation, at
    .irp register, 3, 4, 5, 6
    \operation \register, \at + 4 * (\register - 3)(1)
    .endr
.endm

# Loads the registers of a routine, and goes to `otherwise` unless blocks are being followed. Leaves the most callers
# to keep in CTR.
.macro if_following otherwise
    mr 31, 11
    lwz 30, {shared}(31)
    lwz 0, {block_callers}(30)
    cmpwi 0, 0
    beq- \otherwise
    mtctr 0
    lwz 29, {system}(31)
    lwz 29, {this_task}(29)
    lwz 0, {reader}(30)
    cmplw 0, 29
    beq- \otherwise
    lwz 28, {signature}(31)
.endm

.set free_arguments, {notice} + {notice_alignment}
.set free_frame, (free_arguments + 4 * 4 + 4 * 4 + 15) & -16
routine hieronymus_stubs_free
    push free_frame, 28
    if_following 1f
    keep_arguments stw, free_arguments
    load_argument 12, {subject}, free_arguments
    cmpwi 12, 0
    beq 1f
    stw 12, {notice} + {notice_block}(1)
    lhz 3, {notice_of_free}(31)
    li 4, {notice_alignment}
    lis 5, {waking_bytes} >> 16
    bl post
    keep_arguments lwz, free_arguments
1:  mr 11, 31
    pop free_frame, 28
    go_on {target}

# r18 is the kind of the last notice, r24 the shape of the callers and r26 the subject. For a line, r22 and r23 are its
# block and size before the call.
.set block_callers, {notice} + {block_returns}
.set block_arguments, {notice} + {most_block_bytes}
.set block_frame, (block_arguments + 4 * 4 + 4 * 14 + 15) & -16
routine hieronymus_stubs_allocate_chosen
    pass_ignored_task
routine hieronymus_stubs_allocate
    push block_frame, 18
    if_following pass_block

    # What an allocator takes from another one is not the program's.
    lwz 19, {routines}(30)
    addi 19, 19, allocated - hieronymus_stubs_slot_pattern
    add 25, 31, 29
    walk block_frame, block_callers, 0, pass_block
    stw 25, {notice} + {block_hash}(1)
    stw 24, {notice} + {block_shape}(1)
    note_time {notice} + {block_time}
    keep_arguments stw, block_arguments
    load_argument 26, {subject}, block_arguments
    li 18, {allocated}
    andi. 0, 28, {resizes} | {reads_line}
    bne may_move
    li 22, 0
    bgt- 7, enter
allocate:
    lwz 12, {target}(31)
    mtctr 12
    andi. 0, 28, {has_varargs}
    beq+ 1f
    pass_tags block_frame
1:  bctrl

    # r19 is the result, r27 the block and r25 its size.
allocated:
    mr 19, 3
    mr 27, 3
    li 25, 0
    andi. 0, 28, {size_is_argument}
    beq- 1f
    load_argument 25, {size_argument}, block_arguments
1:  andi. 0, 28, {size_has_factor} | {size_is_length} | {stores_block} | {reads_line}
    bne- other_block
tell_of_block:
    cmpwi 27, 0
    bne+ 1f
    cmpwi 18, {allocated}
    beq 2f
1:  stw 27, {notice} + {notice_block}(1)
    stw 25, {notice} + {block_size}(1)
    stw 26, {notice} + {block_subject}(1)
    mr 3, 18
    clrrwi 4, 24, 2
    addi 4, 4, {block_returns} + {notice_alignment} - 1
    clrrwi 4, 4, {notice_alignment_bits}
    lis 5, {waking_bytes} >> 16
    bl post
2:  mr 3, 19
    pop block_frame, 18
    blr

pass_block:
    mr 11, 31
    pop block_frame, 18
    go_on {target}

may_move:
    mr 22, 26
    andi. 0, 28, {reads_line}
    beq+ 1f
    load_argument 23, {size_argument}, block_arguments
    cmpwi 26, 0
    beq pass_block
    cmpwi 23, 0
    beq pass_block
    lwz 22, 0(26)
    lwz 23, 0(23)
1:  cmpwi 22, 0
    bne enter
    ble+ 7, allocate

# Off the task's stack the walk cannot find an allocator further out, so the reader is told of each entry.
enter:
    li 0, 0
    ble+ 7, 1f
    mr 0, 1
1:  stw 0, {notice} + {block_size}(1)
    stw 22, {notice} + {notice_block}(1)
    li 3, {entered}
    li 4, {notice_alignment}
    lis 5, {waking_bytes} >> 16
    bl post
    keep_arguments lwz, block_arguments
    li 18, {returned}
    b allocate

other_block:
    andi. 0, 28, {size_has_factor}
    beq 1f
    load_argument 20, {list}, block_arguments
    mullw 25, 25, 20
    b tell_of_block
1:  andi. 0, 28, {size_is_length}
    beq 3f
    cmpwi 27, 0
    beq tell_of_block
2:  lbzx 0, 27, 25
    addi 25, 25, 1
    cmpwi 0, 0
    bne 2b
    b tell_of_block
3:  li 27, 0
    andi. 0, 28, {reads_line}
    bne 4f
    cmpwi 19, 0
    bne tell_of_block
    lwz 27, 0(26)
    b tell_of_block

    # A line that has fitted reads as a resizing that has failed.
4:  lwz 27, 0(26)
    lwz 25, 0(25)
    cmplw 27, 22
    bne tell_of_block
    cmplw 25, 23
    bne tell_of_block
    li 27, 0
    li 25, 1
    b tell_of_block
